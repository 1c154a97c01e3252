//! Asking the resolver. Only `localhost` and `127.0.0.1` go to the real one.

use std::io::ErrorKind;
use std::net::SocketAddr;

use uvtask::net::{Family, TcpListener, TcpStream, lookup_addr, lookup_host, lookup_host_with};
use uvtask::{Config, block_on, spawn_blocking};

use crate::fixtures::*;
use crate::resolver::{asked, open_gate, with_mock_resolver};
use crate::support::{eventually, run};

fn texts(addresses: std::io::Result<Vec<SocketAddr>>) -> Vec<String> {
    addresses.unwrap().iter().map(SocketAddr::to_string).collect()
}

#[test]
fn localhost_is_the_loopback_address_and_back() {
    run(async {
        assert!(texts(lookup_host("localhost", 80).await).contains(&"127.0.0.1:80".to_owned()));
        assert_eq!(texts(lookup_host_with(Family::V4, "localhost", "81").await), ["127.0.0.1:81"]);
        let names = lookup_addr((ANY_PORT.0, 64_999)).await.unwrap();
        assert_eq!((names.host.as_str(), names.service.as_str()), ("localhost", "64999"));
    });
}

#[test]
fn addresses_come_in_the_resolvers_order_without_repeats() {
    with_mock_resolver(|| {
        let of = |family| texts(lookup_host_with(family, "v3.six.v1.v3.six.test", 7).wait());
        assert_eq!(of(Family::default()), ["127.0.0.3:7", "[::1]:7", "127.0.0.1:7"]);
        assert_eq!(of(Family::V4), ["127.0.0.3:7", "127.0.0.1:7"]);
        assert_eq!(of(Family::V6), ["[::1]:7"]);
    });
}

#[test]
fn a_host_with_no_address_of_the_family_is_not_found() {
    with_mock_resolver(|| {
        for (family, host) in
            [(Family::V6, "v1.test"), (Family::V6, "127.0.0.1"), (Family::V4, "::1")]
        {
            for service in ["80", "http"] {
                let error = lookup_host_with(family, host, service).wait().unwrap_err();
                assert_eq!(error.kind(), ErrorKind::NotFound, "{host}: {error}");
            }
        }
    });
}

#[test]
fn a_service_is_a_number_a_name_or_empty() {
    with_mock_resolver(|| {
        for (service, port) in [("65535", 65535), ("http", 80), (" HTTP\r\n", 80), ("", 0)] {
            for host in ["v9.test", "127.0.0.9"] {
                let found = lookup_host(host, service.to_owned()).wait();
                assert_eq!(texts(found), [format!("127.0.0.9:{port}")]);
            }
        }
        assert_eq!(asked(), ["v9.test"; 4]);
        for service in ["65536", "-1", "8 0", "ht\0tp"] {
            assert_error(
                lookup_host("v1.test", service).wait(),
                ErrorKind::InvalidInput,
                "service",
            );
        }
        assert_error(lookup_host("v1.test", "nonesuch").wait(), ErrorKind::NotFound, "nonesuch");
    });
}

#[test]
fn a_failed_lookup_names_the_host_and_the_resolvers_code() {
    with_mock_resolver(|| {
        assert_error(lookup_host("unknown.test", 80).wait(), ErrorKind::NotFound, "unknown.test");
        for (host, name) in
            [("unknown", "EAI_NONAME"), ("again", "EAI_AGAIN"), ("system", "EMFILE")]
        {
            let host = format!("{host}.test");
            assert_named(lookup_host(&host, 80).wait(), name);
            assert_named(TcpStream::connect((host.as_str(), 80)).wait(), name);
            assert_named(TcpListener::bind((host, 0)).wait(), name);
        }
    });
}

#[test]
fn fifty_stuck_lookups_hold_up_neither_a_lookup_nor_a_job_nor_exit() {
    with_mock_resolver(|| {
        let stuck: Vec<_> = (0..50).map(|_| lookup_host("stuck.test", 80)).collect();
        eventually("all are stuck", || asked().len() == 50);
        assert_eq!(texts(lookup_host("v1.test", 80).wait()), ["127.0.0.1:80"]);
        assert_eq!(spawn_blocking(|| 7).wait(), 7);
        block_on(use_the_network(1));
        assert!(!stuck.iter().any(uvtask::Task::is_finished));
    });
}

#[test]
fn lookups_and_blocking_jobs_at_their_caps_do_not_hold_each_other_up() {
    with_mock_resolver(|| {
        Config::new().max_blocking_threads(1).apply().unwrap();
        let (release, released) = std::sync::mpsc::channel::<()>();
        let job = spawn_blocking(move || released.recv().is_err());
        lookup_host("v1.test", 80).wait().unwrap();
        let _stuck = [(); 5].map(|()| lookup_host("stuck.test", 80));
        drop(release);
        assert!(job.wait() && spawn_blocking(|| true).wait());
    });
}

#[test]
fn a_lookup_that_is_abandoned_in_the_queue_never_reaches_the_resolver() {
    with_mock_resolver(|| {
        Config::new().max_blocking_threads(4).apply().unwrap();
        let running = lookup_host("gated.v1.test", 80);
        eventually("it runs", || asked().len() == 1);
        drop((running, lookup_host("abandoned.test", 80)));
        assert!(TcpStream::connect("abandoned.test:80").cancel().wait().is_none());
        let kept = lookup_host("v2.test", 80);
        open_gate();
        kept.wait().unwrap();
        assert_eq!(asked(), ["gated.v1.test", "v2.test"]);
    });
}

#[test]
fn lookups_that_overlap_each_get_their_own_answer() {
    with_mock_resolver(|| {
        let start = |number| lookup_host(&format!("gated.v{number}.test"), 1000 + number);
        let lookups = Vec::from_iter((1..=30_u16).map(start));
        eventually("all have begun", || asked().len() == 30);
        open_gate();
        for (number, lookup) in (1..).zip(lookups) {
            assert_eq!(texts(lookup.wait()), [format!("127.0.0.{number}:{}", 1000 + number)]);
        }
    });
}

#[test]
fn an_address_of_either_family_gets_its_names_or_the_resolvers_code() {
    with_mock_resolver(|| {
        let of = |address: &str| lookup_addr(address.parse::<SocketAddr>().unwrap()).wait();
        for (address, host, service) in [
            ("127.0.0.7:80", "127.0.0.7%0.test", "http"),
            ("[::1]:80", "::1%0.test", "http"),
            ("[fe80::7%1]:65535", "fe80::7%1.test", "65535"),
        ] {
            let names = of(address).unwrap();
            assert_eq!((names.host.as_str(), names.service.as_str()), (host, service));
        }
        assert_named(of("[::1]:1"), "EAI_AGAIN");
        assert!(of("[::1]:1").unwrap_err().to_string().contains("[::1]:1"));
    });
}

#[test]
fn a_label_in_any_script_is_encoded_once() {
    with_mock_resolver(|| {
        for (label, ascii) in [
            // An older standard turned these three into other names.
            ("größe", "xn--gre-6ka8i"),
            ("λόγος", "xn--oxapnm1c"),
            ("می\u{200c}روم", "xn--wgb3bbl27d652j"),
            ("Пример", "xn--e1afmkfd"),
            ("דוגמה", "xn--6dbbec0c"),
            ("उदाहरण", "xn--p1b6ci4b4b3a"),
            ("例え．시험｡🦀", "xn--r8jz45g.xn--vv4b606a.xn--zs9h"),
            ("né-à-2", "xn--n--2-1na6c"),
            ("hyphen-", "hyphen-"),
        ] {
            for written in [label, ascii] {
                lookup_host(&format!("v1.{written}.test"), 80).wait().unwrap();
                assert_eq!(asked().pop().unwrap(), format!("v1.{ascii}.test"));
            }
        }
    });
}

#[test]
fn a_literal_is_taken_up_to_its_limits_and_no_further() {
    with_mock_resolver(|| {
        for (host, address) in [
            ("0.0.0.0", "0.0.0.0:9"),
            ("255.255.255.255", "255.255.255.255:9"),
            ("::", "[::]:9"),
            ("fe80::", "[fe80::]:9"),
            ("fe80:0:0:0:0:0:0:00AB%lo", "[fe80::ab%1]:9"),
            ("fe80:0:0:0:0:0:255.254.0.1", "[fe80::fffe:1]:9"),
        ] {
            assert_eq!(texts(lookup_host(host, 9).wait()), [address]);
        }
        let v6 = [":::", "::12345", "1::2::3", "1:2:3:4:5:6:7:8:9", "1:2:3:4:5:6:7:1.0.0.1"];
        for host in v6.into_iter().chain(["::1.0.0.1.1", "::1%lo%lo", "127", "1270.0.0.1"]) {
            assert_error(lookup_host(host, 9).wait(), ErrorKind::InvalidInput, host);
        }
        assert!(asked().is_empty());
    });
}
