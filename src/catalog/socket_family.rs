//! The address families of `socket`.

/// In the kernel's order, from 0.
const NAMES: &str = "UNSPEC UNIX INET AX25 IPX APPLETALK NETROM BRIDGE ATMPVC X25 INET6 ROSE DECnet \
    NETBEUI SECURITY KEY NETLINK PACKET ASH ECONET ATMSVC RDS SNA IRDA PPPOX WANPIPE LLC IB MPLS CAN \
    TIPC BLUETOOTH IUCV RXRPC ISDN PHONET IEEE802154 CAIF ALG NFC VSOCK KCM QIPCRTR SMC XDP MCTP";

/// `AF_INET` for 2.
pub fn family_name(number: u64) -> Option<String> {
    NAMES.split(' ').nth(number.try_into().ok()?).map(|name| format!("AF_{name}"))
}
