package shop

import (
	"fmt"
	"testing"
)

func price(n int) int { return n*2 + 1 }

func TestDoubles(t *testing.T) {
	for n := 0; n < 12; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			if got := price(n); got != n*2 {
				t.Errorf("got %d, want %d", got, n*2)
			}
		})
	}
}

func TestPositive(t *testing.T) {
	for n := 0; n < 60; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {})
	}
}

func TestLists(t *testing.T) {
	fmt.Println("probe", price(1))
	t.Fatalf("lists differ:\n%v\n%v", []int{1, price(1)}, []int{1, 2})
}
