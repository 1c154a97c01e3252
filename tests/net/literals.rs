//! IP addresses at the edges of their syntax.

use std::io::ErrorKind::InvalidInput;

use uvtask::net::lookup_host;

use crate::fixtures::*;
use crate::resolver::{asked, with_mock_resolver};

#[test]
fn every_spelling_of_an_address_gives_the_same_one_with_or_without_a_zone() {
    with_mock_resolver(|| {
        let cases = [
            ("::", "::"),
            ("fd00::", "fd00::"),
            ("FD00:0:0:0:0:0:00A:b", "fd00::a:b"),
            ("fd00:1:2:3:4:5:10.0.0.255", "fd00:1:2:3:4:5:a00:ff"),
            (
                "fdff:ffff:ffff:ffff:ffff:ffff:255.255.255.254",
                "fdff:ffff:ffff:ffff:ffff:ffff:ffff:fffe",
            ),
        ];
        let shown = |host: &str| lookup_host(host, 7).wait().unwrap()[0].to_string();
        for (written, shortest) in cases {
            assert_eq!(shown(written), format!("[{shortest}]:7"));
            assert_eq!(shown(&format!("{written}%lo")), format!("[{shortest}%1]:7"));
        }
        assert_eq!(shown("255.255.255.255"), "255.255.255.255:7");
        assert!(asked().is_empty());
    });
}

#[test]
fn an_address_with_too_many_or_too_large_parts_is_refused() {
    with_mock_resolver(|| {
        let v6 = ["1:::2", "1::2::3", "10000::", "1:2:3:4:5:6:7:8:9", "1:2:3:4:5:6:7:10.0.0.1"];
        for host in v6.into_iter().chain(["::10.0.0.1.2", "::10.0.0.256", "1:2:3:4:5:6:7"]) {
            for zone in ["", "%lo"] {
                assert_error(lookup_host(&format!("{host}{zone}"), 7).wait(), InvalidInput, "IPv6");
            }
        }
        for host in ["7", "1000.0.0.1", "10.0.0.1.2"] {
            assert_error(lookup_host(host, 7).wait(), InvalidInput, "IPv4");
        }
        for host in ["::1%%", "::1%lo:7", "::1%4294967296"] {
            assert_error(lookup_host(host, 7).wait(), InvalidInput, "zone");
        }
        assert!(asked().is_empty());
    });
}
