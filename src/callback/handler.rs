//! The place for one event's closure.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use super::dispatcher::throw;

/// The closure gets its owner, an `O`, and an `A`. It may replace itself while it runs.
pub(super) struct Handler<O, A = ()>(RefCell<State<O, A>>);

type Closure<O, A> = Rc<RefCell<dyn FnMut(&O, A)>>;

enum State<O, A> {
    Unset,
    Set(Closure<O, A>),
    /// The event will not come again, so a closure would only keep its captures alive.
    Retired,
}

impl<O, A> Default for Handler<O, A> {
    fn default() -> Self {
        Self(RefCell::new(State::Unset))
    }
}

impl<O, A> Handler<O, A> {
    pub(super) fn set(&self, closure: impl FnMut(&O, A) + 'static) {
        if !matches!(*self.0.borrow(), State::Retired) {
            self.0.replace(State::Set(Rc::new(RefCell::new(closure))));
        }
    }

    pub(super) fn set_once(&self, closure: impl FnOnce(&O, A) + 'static) {
        let mut closure = Some(closure);
        self.set(move |owner, argument| {
            closure.take().map_or((), |closure| closure(owner, argument))
        });
    }

    /// Gives `argument` back if there is no closure. Callbacks never nest, so it is not running
    /// already.
    #[inline]
    pub(super) fn emit(&self, owner: &O, argument: A) -> Option<A> {
        let closure = match &*self.0.borrow() {
            State::Set(closure) => Rc::clone(closure),
            State::Unset | State::Retired => return Some(argument),
        };
        closure.borrow_mut()(owner, argument);
        None
    }

    /// For an event that comes once.
    pub(super) fn emit_last(&self, owner: &O, argument: A) {
        if let State::Set(closure) = self.0.replace(State::Retired) {
            closure.borrow_mut()(owner, argument);
        }
    }

    pub(super) fn retire(&self) {
        self.0.replace(State::Retired);
    }
}

impl<O> Handler<O, io::Error> {
    /// With no closure, it ends `run`.
    pub(super) fn emit_error(&self, owner: &O, error: io::Error) {
        self.emit(owner, error).into_iter().for_each(throw);
    }
}
