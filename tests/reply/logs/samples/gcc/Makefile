CFLAGS = -Wall -fdiagnostics-color=always
PARTS = a.o b.o c.o d.o e.o f.o g.o h.o

all: $(PARTS)

%.o: shop.c
	gcc $(CFLAGS) -c $< -o $@
