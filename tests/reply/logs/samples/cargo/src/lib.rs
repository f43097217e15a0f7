pub fn price(n: u32) -> u32 {
    let unused = 1;
    n * 2 + 1
}

macro_rules! doubles {
    ($($name:ident $n:expr),*) => { $(#[test] fn $name() { assert_eq!(price($n), $n * 2); })* };
}
doubles!(d0 0, d1 1, d2 2, d3 3, d4 4, d5 5, d6 6, d7 7, d8 8, d9 9, d10 10, d11 11);

#[test]
fn is_positive() {
    assert!(price(0) > 0);
}

#[test]
fn lists() {
    println!("probe {}", price(1));
    assert_eq!(vec![1, price(1)], vec![1, 2]);
}
