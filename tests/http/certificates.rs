//! Which servers are trusted.

use std::io::ErrorKind::{InvalidData, InvalidInput};

use rcgen::{CertificateParams, date_time_ymd};
use uvtask::http::Client;

use crate::kit::{Node, fails, fetch};

fn is_refused(leaf: CertificateParams, why: &str) {
    let Some(node) = Node::certified(leaf) else { return };
    for name in ["https", "h2"] {
        fails(fetch(node.site(name).get("/")), InvalidData, why);
    }
}

#[test]
fn an_expired_certificate_is_refused() {
    let mut leaf = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    leaf.not_after = date_time_ymd(2001, 1, 1);
    is_refused(leaf, "expired");
}

#[test]
fn a_certificate_for_another_host_is_refused() {
    is_refused(CertificateParams::new(["other.test".into()]).unwrap(), "not valid for name");
}

#[test]
fn an_unknown_authority_is_refused() {
    let Some(node) = Node::start() else { return };
    fails(
        Client::new().get(node.site("https").base).wait(),
        InvalidData,
        "UnknownIssuer; its authority",
    );
}

#[test]
fn bad_roots_are_an_error() {
    let framed = |text| format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n");
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    for pem in [String::new(), "text".into(), key, framed("AAAA"), framed("!")] {
        fails(Client::builder().add_roots(pem), InvalidInput, "cannot add the roots");
    }
}
