//! The address families of `socket`.

pub const AF_UNIX: u64 = 1;
pub const AF_INET: u64 = 2;
pub const AF_INET6: u64 = 10;
pub const AF_NETLINK: u64 = 16;
pub const AF_PACKET: u64 = 17;
pub const AF_ALG: u64 = 38;
pub const AF_VSOCK: u64 = 40;
pub const AF_XDP: u64 = 44;

/// In the kernel's order, from 0.
const NAMES: &str = "UNSPEC UNIX INET AX25 IPX APPLETALK NETROM BRIDGE ATMPVC X25 INET6 ROSE DECnet \
    NETBEUI SECURITY KEY NETLINK PACKET ASH ECONET ATMSVC RDS SNA IRDA PPPOX WANPIPE LLC IB MPLS CAN \
    TIPC BLUETOOTH IUCV RXRPC ISDN PHONET IEEE802154 CAIF ALG NFC VSOCK KCM QIPCRTR SMC XDP MCTP";

pub fn family_numbers() -> impl Iterator<Item = u64> {
    0..NAMES.split(' ').count() as u64
}

/// 2 for `AF_INET`, in any case.
pub fn family_number(name: &str) -> Option<u64> {
    let name = name.to_uppercase();
    let name = match name.strip_prefix("AF_")? {
        "LOCAL" | "FILE" => "UNIX",
        "ROUTE" => "NETLINK",
        name => name,
    };
    let mut numbered = (0..).zip(NAMES.split(' '));
    numbered.find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|(number, _)| number)
}

/// `AF_INET` for 2.
pub fn family_name(number: u64) -> Option<String> {
    NAMES.split(' ').nth(number.try_into().ok()?).map(|name| format!("AF_{name}"))
}
