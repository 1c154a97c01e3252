//! The callback API, with Node as the oracle. Each program here has a twin of the same name in the `.js` file
//! beside it, and the two must leave the same trace.

#[path = "../support/mod.rs"]
mod support;

/// Makes a test of each program, or one for each transport.
macro_rules! twins {
    ($file:literal: $(fn $name:ident() $body:block)*) => {$(
        #[test]
        fn $name() {
            crate::trace::compare($file, stringify!($name), "tcp", || $body);
        }
    )*};
    ($file:literal on both transports: $(fn $name:ident() $body:block)*) => {
        $(fn $name() $body)*
        twins!(@tcp $file $($name)*);
        twins!(@unix $file $($name)*);
    };
    (@$transport:ident $file:literal $($name:ident)*) => {
        mod $transport {$(
            #[test]
            fn $name() {
                crate::trace::compare($file, stringify!($name), stringify!($transport), super::$name);
            }
        )*}
    };
}

mod others;
mod random;
mod sockets;
mod timers;
mod trace;
