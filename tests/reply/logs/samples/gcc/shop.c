int total(void) {
    int unused;
    return PRICE;
}
