//! Has the compiler check that types have, or lack, a trait.

macro_rules! have {
    ($($type:ty),+ => $($bounds:tt)+) => {{
        const fn check<T: $($bounds)+>() {}
        $(check::<$type>();)+
    }};
}

/// With the trait, two impls apply and the call is ambiguous.
macro_rules! lack {
    ($($type:ty),+ => $bound:path) => {{
        trait Probe<Which> {
            const HOLDS: () = ();
        }
        impl<T> Probe<()> for T {}
        impl<T: $bound> Probe<u8> for T {}
        $(let () = <$type as Probe<_>>::HOLDS;)+
    }};
}
