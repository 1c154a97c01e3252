//! Hosts and addresses as people write them.

use std::io::ErrorKind::InvalidInput;
use std::net::{IpAddr, SocketAddr, SocketAddrV4};

use uvtask::net::{TcpListener, TcpStream, lookup_host};

use crate::fixtures::*;
use crate::resolver::{asked, with_mock_resolver};

#[test]
fn literals_are_their_own_answer_and_never_reach_the_resolver() {
    with_mock_resolver(|| {
        let cases = [
            ("127.0.0.1", "127.0.0.1:80"),
            (" 127.0.0.1.\r\n", "127.0.0.1:80"),
            ("１２７．０．０．１", "127.0.0.1:80"),
            ("::1", "[::1]:80"),
            ("[::1]", "[::1]:80"),
            ("::FFFF:127.0.0.1", "[::ffff:127.0.0.1]:80"),
            ("fe80::1%lo", "[fe80::1%1]:80"),
            ("[fe80::1%1]", "[fe80::1%1]:80"),
        ];
        for (host, address) in cases {
            assert_eq!(lookup_host(host, 80).wait().unwrap(), [address.parse().unwrap()], "{host}");
        }
        assert!(asked().is_empty());
    });
}

#[test]
fn every_form_of_a_literal_address_connects_without_the_resolver() {
    with_mock_resolver(|| {
        let (_listener, address) = listen();
        let (ip, port) = (ANY_PORT.0, address.port());
        let v4 = [
            TcpStream::connect(format!(" {address}\r\n")),
            TcpStream::connect(("127.0.0.1", port)),
            TcpStream::connect((ip.to_string(), port)),
            TcpStream::connect((ip, port)),
            TcpStream::connect((IpAddr::V4(ip), port)),
            TcpStream::connect(SocketAddrV4::new(ip, port)),
            TcpStream::connect(&[address][..]),
        ];
        v4.into_iter()
            .for_each(|task| assert_eq!(task.wait().unwrap().peer_addr().unwrap(), address));

        let listener = TcpListener::bind("[::1]:0").wait().unwrap();
        let SocketAddr::V6(address) = listener.local_addr().unwrap() else { panic!("not IPv6") };
        let v6 = [
            TcpStream::connect(address),
            TcpStream::connect((*address.ip(), address.port())),
            TcpStream::connect(("::1", address.port())),
            TcpStream::connect(format!("[::1%lo]:{}", address.port())),
        ];
        for task in v6 {
            assert_eq!(task.wait().unwrap().peer_addr().unwrap(), address.into());
        }
        assert!(asked().is_empty());
    });
}

#[test]
fn names_reach_the_resolver_as_lower_case_punycode() {
    with_mock_resolver(|| {
        let longest = format!("v1.{}test", "a.".repeat(123));
        let cases = [
            ("V1.Example.TEST", "v1.example.test"),
            ("v1.bücher.test", "v1.xn--bcher-kva.test"),
            ("v1.BÜCHER.test", "v1.xn--bcher-kva.test"),
            ("v1.bu\u{308}cher。test", "v1.xn--bcher-kva.test"),
            (" v1.under_score.test.\r\n", "v1.under_score.test."),
            (&longest, &longest),
        ];
        for (written, ascii) in cases {
            lookup_host(written, 80).wait().unwrap();
            assert_eq!(asked().pop().unwrap(), ascii);
        }
    });
}

#[test]
fn a_malformed_host_gives_an_error_that_names_the_cause() {
    with_mock_resolver(|| {
        let cases = [
            ("", "empty"),
            (" . ", "empty"),
            ("v1.test\0evil", "NUL"),
            (&"a".repeat(300), "longer than 253"),
            (&"ü.".repeat(50), "longer than 253"),
            (&"a".repeat(MIB), "too long"),
            ("two words", "characters"),
            ("v1.test/path", "characters"),
            ("[::1]:80", "a port"),
            ("v1.test:80", "a port"),
            ("[::1", "not an IPv6 address"),
            ("fe80::1%nonesuch", "zone"),
            ("fe80::1%", "zone"),
            ("127.1", "IPv4"),
            ("0127.0.0.1", "IPv4"),
            ("127.0.0.256", "IPv4"),
        ];
        for (host, cause) in cases {
            assert_error(lookup_host(host, 80).wait(), InvalidInput, cause);
        }
        assert!(asked().is_empty());
    });
}

#[test]
fn a_hexadecimal_literal_never_reaches_the_resolver() {
    with_mock_resolver(|| {
        for host in ["0x7f.0.0.1", "0x7f000001"] {
            let _ = lookup_host(host, 80).wait();
        }
        assert_eq!(asked(), [""; 0]);
    });
}

#[test]
fn a_malformed_address_gives_an_error_that_names_the_cause() {
    with_mock_resolver(|| {
        let cases = [
            ("", "no port"),
            ("name.test", "no port"),
            ("name.test:", "no port"),
            ("[::1]", "no port"),
            (":0", "empty"),
            ("::1:0", "brackets"),
            ("name.test:65536", "0 to 65535"),
            ("name.test:-1", "0 to 65535"),
            ("name.test:http", "0 to 65535"),
            ("http://name.test:0", "URL"),
            ("name.test:0\0", "NUL"),
        ];
        for (address, cause) in cases {
            assert_error(TcpListener::bind(address).wait(), InvalidInput, cause);
            assert_error(TcpStream::connect(address).wait(), InvalidInput, cause);
        }
        assert_error(TcpStream::connect(Vec::<SocketAddr>::new()).wait(), InvalidInput, "empty");
        assert!(asked().is_empty());
    });
}
