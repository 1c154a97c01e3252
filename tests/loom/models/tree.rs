use std::sync::Arc;

use super::{Value, beside};
use crate::error::Reason::{Cancel, Shutdown};
use crate::executor::{block_on, model};

type Node = crate::tree::Node<Value>;

/// A root, its child and its grandchild.
fn chain() -> [Arc<Node>; 3] {
    let root = Node::new(None);
    let middle = Node::new(Some(&root));
    let leaf = Node::new(Some(&middle));
    [root, middle, leaf]
}

#[test]
fn a_child_that_races_a_cancel_is_cancelled() {
    model(|| {
        let [root, middle, _leaf] = chain();
        let cancelling = beside(&root, |root| root.cancel(Shutdown));
        let child = Node::new(Some(&middle));
        child.set_alarm(Value(0));
        assert_eq!(block_on(Node::new(Some(&child)).cancelled()), Shutdown);
        assert!(cancelling.join());
    });
}

#[test]
fn one_of_two_cancels_wins() {
    model(|| {
        let [root, _, leaf] = chain();
        let other = beside(&root, |root| root.cancel(Shutdown));
        let has_won = root.cancel(Cancel);
        assert_eq!(leaf.reason(), Some(if has_won { Cancel } else { Shutdown }));
        assert_ne!(has_won, other.join());
    });
}

#[test]
fn cancels_at_two_levels_agree_and_return_only_once_all_is_cancelled() {
    model(|| {
        let [root, middle, leaf] = chain();
        let watching = beside(&leaf, |leaf| block_on(leaf.cancelled()));
        let seen = Arc::clone(&leaf);
        let lower = beside(&middle, move |middle| (middle.cancel(Cancel), seen.reason()));
        assert!(root.cancel(Shutdown));
        let reason = leaf.reason().unwrap();
        assert_eq!(lower.join(), (reason == Cancel, Some(reason.clone())));
        assert_eq!((middle.reason(), watching.join()), (Some(reason.clone()), reason));
    });
}

#[test]
fn a_dropped_child_takes_no_sibling_out_of_a_cancel() {
    model(|| {
        let [root, middle, leaf] = chain();
        leaf.set_alarm(Value(0));
        let dropping = beside(&root, move |root| {
            drop(middle);
            // A lock, so that the drop can also come while the cancel holds the leaf.
            leaf.is_cancelled();
            drop(leaf);
            Node::new(Some(root))
        });
        let cancelling = beside(&root, |root| root.cancel(Cancel));
        let sibling = Node::new(Some(&root));
        let successor = dropping.join();
        assert!(cancelling.join());
        assert!(sibling.is_cancelled() && successor.is_cancelled());
    });
}

#[test]
fn a_subtree_is_seen_cancelled_all_at_once() {
    for (first, second) in [(0, 2), (2, 0), (1, 3), (3, 1), (3, 2)] {
        model(move || {
            let [root, middle, leaf] = chain();
            let sibling = Node::new(Some(&root));
            let cancelling = beside(&root, |root| root.cancel(Cancel));
            let nodes = [root, middle, leaf, sibling];
            assert!(!nodes[first].is_cancelled() || nodes[second].is_cancelled());
            assert!(cancelling.join());
        });
    }
}
