//! The `select!` macro.

/// Waits for the first of several futures, drops the others, and runs the winner's handler.
///
/// ```text
/// select! {
///     biased;                                  // optional
///     pattern = future => handler,
///     pattern = future, if guard => handler,
///     default => handler,                      // optional; or `else => handler`
/// }
/// ```
///
/// - Of the arms that are ready, each is as likely to win. With `biased;` the first one does.
/// - An arm whose guard is false is disabled, and its future is not evaluated. All guards are
///   evaluated before any future. The future of a guarded arm cannot borrow a temporary.
/// - An arm whose output does not match its pattern is disabled for the rest of this wait, and that
///   output is dropped. So match errors such as `Lagged` in the handler.
/// - `default` runs if no arm is ready at once. `else` runs if all are disabled.
/// - The futures are dropped before the handler runs. So it may borrow what they did, and may use
///   `await`, `?`, `break`, `continue` and `return`.
///
/// It takes up to 50 arms. For arms that are known only at run time, there is
/// [`Select`](crate::Select).
///
/// ```
/// use std::time::Duration;
/// use uvtask::{select, sync::channel, time::sleep};
///
/// let (sender, numbers) = channel::unbounded();
/// (1..=3).for_each(|n| sender.try_send(n).unwrap());
/// let sum = uvtask::block_on(async {
///     let mut sum = 0;
///     loop {
///         select! {
///             biased;
///             Some(n) = numbers.recv() => sum += n,
///             () = sleep(Duration::from_millis(1)) => break sum,
///         }
///     }
/// });
/// assert_eq!(sum, 6);
/// ```
///
/// # Panics
///
/// If all arms are disabled and there is neither `default` nor `else`, since it could only hang.
///
/// # Cancel safety
///
/// A wait such as `recv`, `accept` or `lock` loses nothing by losing; each call's docs say. A
/// [`Task`](crate::Task) does what dropping it does, and an `async` block loses its progress. To
/// keep either for the next round, make it outside the loop and select on `&mut task` or a
/// [pinned](std::pin::pin) block.
#[macro_export]
macro_rules! select {
    (biased; $($arms:tt)*) => { $crate::__select!(@parse true [] [] [] $($arms)*) };
    ($($arms:tt)*) => { $crate::__select!(@parse false [] [] [] $($arms)*) };
}

/// The steps of `select!`. It gathers: whether it is biased, a token for each arm so far, the arms,
/// and the fallback.
#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    (@parse $biased:tt $count:tt $arms:tt $fallback:tt , $($rest:tt)*) => {
        $crate::__select!(@parse $biased $count $arms $fallback $($rest)*)
    };
    (@parse $biased:tt $count:tt $arms:tt []) => {
        $crate::__select!(@parse $biased $count $arms [false ::core::panic!(
            "every arm of select! is disabled, and it has no `else` or `default`"
        )])
    };
    (@parse $biased:tt $count:tt $arms:tt [] default => $handler:block $($rest:tt)*) => {
        $crate::__select!(@parse $biased $count $arms [true $handler] $($rest)*)
    };
    (@parse $biased:tt $count:tt $arms:tt [] default => $handler:expr $(, $($rest:tt)*)?) => {
        $crate::__select!(@parse $biased $count $arms [true $handler] $($($rest)*)?)
    };
    (@parse $biased:tt $count:tt $arms:tt [] else => $handler:block $($rest:tt)*) => {
        $crate::__select!(@parse $biased $count $arms [false $handler] $($rest)*)
    };
    (@parse $biased:tt $count:tt $arms:tt [] else => $handler:expr $(, $($rest:tt)*)?) => {
        $crate::__select!(@parse $biased $count $arms [false $handler] $($($rest)*)?)
    };
    (@parse $biased:tt $count:tt $arms:tt $fallback:tt $(default)? $(else)? => $($rest:tt)*) => {
        ::core::compile_error!("select! takes one `default` or one `else`")
    };
    (
        @parse $biased:tt [$($count:tt)*] [$($arms:tt)*] $fallback:tt
        $pattern:pat = $future:expr $(, if $guard:expr)? => $handler:block $(, $($rest:tt)*)?
    ) => {
        $crate::__select!(
            @parse $biased [$($count)* _]
            [$($arms)* ([$($count)*] [$(is_enabled $guard)?] $future, $pattern, $handler)]
            $fallback $($($rest)*)?
        )
    };
    (
        @parse $biased:tt [$($count:tt)*] [$($arms:tt)*] $fallback:tt
        $pattern:pat = $future:expr $(, if $guard:expr)? => $handler:block $($rest:tt)*
    ) => {
        $crate::__select!(
            @parse $biased [$($count)* _]
            [$($arms)* ([$($count)*] [$(is_enabled $guard)?] $future, $pattern, $handler)]
            $fallback $($rest)*
        )
    };
    (
        @parse $biased:tt [$($count:tt)*] [$($arms:tt)*] $fallback:tt
        $pattern:pat = $future:expr $(, if $guard:expr)? => $handler:expr $(, $($rest:tt)*)?
    ) => {
        $crate::__select!(
            @parse $biased [$($count)* _]
            [$($arms)* ([$($count)*] [$(is_enabled $guard)?] $future, $pattern, $handler)]
            $fallback $($($rest)*)?
        )
    };
    (
        @parse $biased:tt $count:tt
        [$(($index:tt [$($is_enabled:ident $guard:expr)?] $future:expr, $pattern:pat, $handler:expr))*]
        [$has_default:tt $fallback:expr]
    ) => {{
        #[allow(unused_mut)]
        let mut chosen = {
            $($(let $is_enabled: bool = $guard;)?)*
            $crate::__select::choose::<{ 0 $(+ $crate::__select!(@one $index))* }, _>(
                $crate::__select::Rules { is_biased: $biased, has_default: $has_default },
                $crate::__select!(@arms $(([$($is_enabled)?] $future, $pattern))*),
            )
            .await
        };
        #[allow(unreachable_patterns)]
        match chosen {
            $($crate::__select!(@nest $index $crate::__select::Chosen::First($pattern)) => $handler,)*
            $crate::__select!(@nest $count ()) => $fallback,
            _ => ::core::unreachable!("the output has matched its pattern"),
        }
    }};

    (@parse $($rest:tt)*) => {
        ::core::compile_error!(
            "each arm of select! is `pattern = future => handler,`; only a block may omit the comma"
        )
    };

    (@one $index:tt) => { 1 };

    (@nest [] $inner:pat) => { $inner };
    (@nest [_ $($count:tt)*] $inner:pat) => {
        $crate::__select::Chosen::Rest($crate::__select!(@nest [$($count)*] $inner))
    };

    (@arms) => { () };
    (@arms ($is_enabled:tt $future:expr, $pattern:pat) $($rest:tt)*) => {
        $crate::__select::arm(
            $crate::__select!(@future $is_enabled $future),
            #[allow(unused, unreachable_patterns, clippy::all)]
            |mut output| {
                // Bindings move only once a guard holds, so this tests the pattern and takes
                // nothing.
                let mut is_match = false;
                match output {
                    $pattern if { is_match = true; false } => return ::core::option::Option::None,
                    _ => {}
                }
                is_match.then_some(output)
            },
            $crate::__select!(@arms $($rest)*),
        )
    };

    (@future [] $future:expr) => {
        ::core::option::Option::Some(::core::future::IntoFuture::into_future($future))
    };
    (@future [$is_enabled:ident] $future:expr) => {
        if $is_enabled { $crate::__select!(@future [] $future) } else { ::core::option::Option::None }
    };
}
