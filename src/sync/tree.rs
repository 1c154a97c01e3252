//! The tree behind [`Context`](super::Context).
//!
//! A child keeps its parent alive, and leaves the parent's list when it is dropped, so the tree
//! holds only what is in use. Each node has a lock of its own, and no two are held at once. Nothing
//! recurses, since a chain can be very deep.

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use slab::Slab;

use super::monitor::{Later, Monitor};
use crate::error::Reason;
use crate::lock::OnceLock;
use crate::waiters::Waiters;

/// One cancellation, shared by the nodes that it reached. Its reason is set only once it has
/// reached them all, and whoever finds it before then waits. So a subtree is seen to be cancelled
/// all at once.
type Cause = Arc<OnceLock<Reason>>;

/// A node can hold an alarm, `A`, until it is cancelled or dropped.
pub(super) struct Node<A> {
    parent: Option<Arc<Self>>,
    /// Its key among its parent's children. Set once, by its maker; read only by its destructor.
    key: AtomicUsize,
    state: Monitor<State<A>>,
}

struct State<A> {
    cause: Option<Cause>,
    /// Empty once there is a cause.
    children: Slab<Weak<Node<A>>>,
    waiters: Waiters,
    alarm: Option<A>,
}

impl<A> Node<A> {
    pub(super) fn new(parent: Option<&Arc<Self>>) -> Arc<Self> {
        let state =
            State { cause: None, children: Slab::new(), waiters: Waiters::new(), alarm: None };
        let (key, state) = (AtomicUsize::new(0), Monitor::new(state));
        let node = Arc::new(Self { parent: parent.cloned(), key, state });
        let inherited = parent.and_then(|parent| {
            parent.state.with(|parent, _| {
                if parent.cause.is_none() {
                    node.key.store(parent.children.insert(Arc::downgrade(&node)), Relaxed);
                }
                parent.cause.clone()
            })
        });
        if inherited.is_some() {
            node.state.with(|state, _| state.cause = inherited);
        }
        node
    }

    pub(super) fn set_alarm(&self, alarm: A) {
        let mut alarm = Some(alarm);
        self.state.with(|state, _| state.alarm = alarm.take_if(|_| state.cause.is_none()));
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.state.read(|state| state.cause.clone()).inspect(|cause| _ = cause.wait()).is_some()
    }

    pub(super) fn reason(&self) -> Option<Reason> {
        self.state.read(|state| state.cause.clone()).map(|cause| cause.wait().clone())
    }

    pub(super) async fn cancelled(&self) -> Reason {
        let cause = self.state.until(|state| &mut state.waiters, |state, _| state.cause.clone());
        cause.await.wait().clone()
    }

    /// Says whether this call was the one to cancel it.
    pub(super) fn cancel(self: &Arc<Self>, reason: Reason) -> bool {
        let cause = Cause::default();
        let (mut later, mut alarms) = (Later::default(), Vec::new());
        let mut mark = |node: &Self| {
            let marked = node.state.with_later(&mut later, |state, later| {
                if let Some(earlier) = &state.cause {
                    return Err(Arc::clone(earlier));
                }
                state.cause = Some(Arc::clone(&cause));
                later.wake_all(&mut state.waiters);
                alarms.extend(state.alarm.take());
                Ok(mem::take(&mut state.children))
            });
            // An earlier cancellation works only downwards from here, so it never waits for this
            // one.
            marked.map_err(|earlier| _ = earlier.wait()).ok()
        };
        let Some(mut children) = mark(self) else { return false };
        let mut families = Vec::new();
        loop {
            for child in children.drain().filter_map(|child| child.upgrade()) {
                families.extend(mark(&child).filter(|children| !children.is_empty()));
            }
            let Some(next) = families.pop() else { break };
            children = next;
        }
        let _ = cause.set(reason);
        drop(alarms);
        later.run();
        true
    }

    /// This node and those below it, less the cancelled ones.
    pub(super) fn count_alive(self: &Arc<Self>) -> usize {
        let (mut count, mut unvisited) = (0, vec![Arc::downgrade(self)]);
        while let Some(node) = unvisited.pop() {
            let Some(node) = node.upgrade() else { continue };
            node.state.read(|state| {
                count += usize::from(state.cause.is_none());
                unvisited.extend(state.children.iter().map(|(_, child)| Weak::clone(child)));
            });
        }
        count
    }

    fn leave_parent(&mut self) -> Option<Arc<Self>> {
        let parent = self.parent.take()?;
        let key = *self.key.get_mut();
        parent.state.with(|parent, _| {
            parent.children.try_remove(key);
            if parent.children.is_empty() && parent.children.capacity() > 256 {
                parent.children = Slab::new();
            }
        });
        Some(parent)
    }
}

impl<A> Drop for Node<A> {
    fn drop(&mut self) {
        let mut parent = self.leave_parent();
        while let Some(mut last_use) = parent.and_then(Arc::into_inner) {
            parent = last_use.leave_parent();
        }
    }
}
