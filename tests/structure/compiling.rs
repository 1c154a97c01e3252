//! Reasonable code that is hard on the macro, or on the compiler's proof that a future is `Send`.
//!
//! A test under `cfg(false)` does not compile yet, and would take the whole program with it.

#[cfg(false)]
#[test]
fn a_pattern_may_bind_by_mutable_reference() {
    let last = crate::support::run(async {
        uvtask::select! { ref mut word = async { String::from("a") } => word.pop() }
    });
    assert_eq!(last, Some('a'));
}

#[cfg(false)]
#[test]
fn a_guarded_future_may_borrow_a_temporary() {
    async fn length(text: &str) -> usize {
        text.len()
    }

    let length = crate::support::run(async {
        uvtask::select! { n = length(&"ab".repeat(3)), if true => n }
    });
    assert_eq!(length, 6);
}

#[cfg(false)]
#[test]
fn a_scope_with_a_boxed_error_is_send() {
    type Error = Box<dyn std::error::Error + Send + Sync>;
    let outcome = crate::support::run(async {
        uvtask::scope(async |s| Ok::<_, Error>(s.spawn(async { Ok(7) }).await)).await
    });
    assert_eq!(outcome.unwrap(), 7);
}

#[cfg(false)]
#[test]
fn a_pair_whose_outputs_have_lifetimes_is_send() {
    type Error = Box<dyn std::error::Error + Send + Sync>;
    let (word, result) = crate::support::run(async {
        uvtask::concurrently(async { "a" }, async { Ok::<_, Error>(7) }).await
    });
    assert_eq!((word, result.unwrap()), ("a", 7));
}

#[test]
fn fallible_joins_and_races_with_a_boxed_error_are_send() {
    async fn seven() -> Result<u8, Box<dyn std::error::Error + Send + Sync>> {
        Ok(7)
    }

    crate::support::run(async {
        assert_eq!(uvtask::try_concurrently(seven(), seven()).await.unwrap(), (7, 7));
        assert_eq!(uvtask::try_concurrently_all([seven()]).await.unwrap(), [7]);
        assert_eq!(uvtask::try_map_concurrent(0..1, 1, |_| seven()).await.unwrap(), [7]);
        assert_eq!(uvtask::concurrently_all([seven()]).await.len(), 1);
        assert_eq!(uvtask::race(seven(), seven()).await.unwrap(), 7);
        assert_eq!(uvtask::try_race(seven(), seven()).await.unwrap(), 7);
        assert_eq!(uvtask::try_race_all([seven()]).await.unwrap().unwrap(), 7);
    });
}
