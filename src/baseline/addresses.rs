//! Blocks of addresses with holes in them.

use ipnet::IpNet;

/// One hole can leave 128 blocks around it.
pub const MOST_HOLES: usize = 1000;

/// Blocks that cover `block` apart from `holes`.
pub fn without(block: IpNet, holes: &[IpNet]) -> Vec<IpNet> {
    if holes.iter().any(|hole| hole.contains(&block)) {
        return Vec::new();
    }
    let inside: Vec<_> = holes.iter().filter(|hole| block.contains(*hole)).copied().collect();
    match block.subnets(block.prefix_len() + 1) {
        Ok(halves) if !inside.is_empty() => {
            halves.flat_map(|half| without(half, &inside)).collect()
        }
        _ => vec![block],
    }
}

/// `192.0.2.0/24`, or one address.
pub fn block(text: &str) -> Option<IpNet> {
    let block =
        text.parse::<IpNet>().or_else(|_| text.parse::<std::net::IpAddr>().map(IpNet::from));
    block.ok().map(|block| block.trunc())
}

pub fn everywhere() -> impl Iterator<Item = IpNet> {
    ["0.0.0.0/0", "::/0"].into_iter().filter_map(block)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hole_leaves_the_blocks_around_it() {
        let holes = ["192.0.2.64/26", "::/0"].map(|hole| block(hole).unwrap());
        let left = without(block("192.0.2.0/24").unwrap(), &holes);
        assert_eq!(format!("{left:?}"), "[192.0.2.0/26, 192.0.2.128/25]");
    }
}
