pub fn price(n: i32) -> i32 {
    let unused = 1;
    n * 2 + 1
}

macro_rules! positive {
    ($($group:ident)*) => {$(
        #[cfg(test)]
        mod $group {
            #[test] fn one_is_positive() { assert!(crate::price(1) > 0) }
            #[test] fn two_is_positive() { assert!(crate::price(2) > 0) }
            #[test] fn ten_is_positive() { assert!(crate::price(10) > 0) }
        }
    )*};
}
positive!(a b c d e f g h i j k l m n o p q r s t u v w x y z);

#[test]
fn lists() {
    println!("probe {}", price(1));
    assert_eq!([1, price(1)], [1, 2]);
}
