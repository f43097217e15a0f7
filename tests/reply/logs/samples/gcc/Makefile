all: $(addsuffix .o, 1 2 3 4 5 6 7 8 9 10 11 12 missing 13 14 15 16 17 18 19 20 21 22 23 24)

%.o: shop.c
	gcc -Wall -fdiagnostics-color=always -DPRICE=$* -c shop.c -o $@
