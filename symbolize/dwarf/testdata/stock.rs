use std::collections::HashMap;

mod shelf {
    pub struct Item { pub count: u32 }
    pub trait Priced { fn price(&self, extra: Option<u8>) -> u64; }

    impl Priced for Item {
        #[inline(never)]
        fn price(&self, extra: Option<u8>) -> u64 { self.count as u64 * extra.unwrap_or(3) as u64 }
    }

    impl Item {
        #[inline(never)]
        pub fn take(&mut self, n: u32) -> Result<u32, &'static str> {
            self.count = self.count.checked_sub(n).ok_or("none left")?;
            Ok(self.count)
        }
    }

    #[inline(never)]
    pub fn total(items: &[Item], codes: &[u16; 2], _: (), rule: fn(u32) -> u32) {
        let weigh = |item: &Item| rule(item.count + codes[1] as u32);
        println!("{}", items.iter().map(weigh).sum::<u32>());
    }
}

fn main() {
    use shelf::Priced;
    let n = std::env::args().count() as u32;
    let mut stock = HashMap::from([(n, shelf::Item { count: n })]);
    let item = stock.get_mut(&1).unwrap();
    println!("{:?} {}", item.take(n), item.price(Some(n as u8)));
    shelf::total(&stock.into_values().collect::<Vec<_>>(), &[1, n as u16], (), std::hint::black_box(|c| c + 1));
}
