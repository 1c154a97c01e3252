//! Reasonable code that is hard on the macro, or on the compiler's proof that a future is `Send`.

#[test]
fn a_pattern_may_bind_by_mutable_reference() {
    let last = crate::support::run(async {
        uvtask::select! { ref mut word = async { String::from("a") } => word.pop() }
    });
    assert_eq!(last, Some('a'));
}

#[test]
fn a_scope_with_a_boxed_error_is_send() {
    type Error = Box<dyn std::error::Error + Send + Sync>;
    let outcome = crate::support::run(async {
        uvtask::scope(async |s| Ok::<_, Error>(s.spawn(async { Ok(7) }).await)).await
    });
    assert_eq!(outcome.unwrap(), 7);
}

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

#[test]
#[should_panic = "a scope that has returned"]
fn a_scope_that_was_carried_out_of_its_body_refuses_children() {
    let escaped = uvtask::block_on(uvtask::scope(|s| async { Ok::<_, ()>(s) })).unwrap();
    escaped.spawn(async {});
}

#[test]
fn a_receiver_can_be_iterated_by_value() {
    let (sender, receiver) = uvtask::sync::channel::bounded(1);
    std::thread::spawn(move || (1..=3).try_for_each(|n| sender.send_blocking(n)));
    assert_eq!(Vec::from_iter(receiver), [1, 2, 3]);
}
