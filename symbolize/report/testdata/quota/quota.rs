// A program that panics. Tests find the lines that they expect by the marks in comments.
#[inline(always)]
fn limit(limits: &[u32], tier: usize) -> u32 {
    limits[tier] // @limit
}

#[inline(never)]
fn spend(tier: usize) -> u32 {
    limit(&[1, 2, 3], tier) + 1 // @spend
}

fn main() {
    println!("{}", spend(std::env::args().count() + 4)); // @main
}
