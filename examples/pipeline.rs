//! A pipeline with backpressure, which ends by itself: producer -> workers -> slow consumer.
//!
//! The channels are bounded, so the producer runs only a few items ahead of the consumer, however
//! many there are. Each stage ends when its input closes, and an error in one would cancel the rest.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use uvtask::sync::channel::{self, Receiver, Sender};
use uvtask::time::sleep;

const ITEMS: u64 = 200;
const WORKERS: usize = 4;
const CAPACITY: usize = 8;
/// Both channels full, and one item in the hands of each task.
const MOST_IN_FLIGHT: usize = 2 * CAPACITY + WORKERS + 2;

fn main() -> io::Result<()> {
    let in_flight = Arc::new(AtomicUsize::new(0));
    let (sum, peak) = uvtask::block_on(uvtask::scope(async |s| {
        let (number_sender, numbers) = channel::bounded(CAPACITY);
        let (square_sender, squares) = channel::bounded(CAPACITY);
        let peak = s.spawn(produce(number_sender, Arc::clone(&in_flight)));
        for _ in 0..WORKERS {
            s.spawn(work(numbers.clone(), square_sender.clone()));
        }
        // The consumer's channel closes with its last sender, which must be a worker's.
        drop(square_sender);
        io::Result::Ok((consume(squares, &in_flight).await, peak.await))
    }))?;
    println!("sum of {ITEMS} squares: {sum}");
    println!("peak in flight: {peak} of at most {MOST_IN_FLIGHT}");
    Ok(())
}

/// Gives the most items that were in flight at once.
async fn produce(numbers: Sender<u64>, in_flight: Arc<AtomicUsize>) -> io::Result<usize> {
    let mut peak = 0;
    for number in 1..=ITEMS {
        peak = peak.max(in_flight.fetch_add(1, Relaxed) + 1);
        numbers.send(number).await?;
    }
    Ok(peak)
}

async fn work(numbers: Receiver<u64>, squares: Sender<u64>) -> io::Result<()> {
    while let Some(number) = numbers.recv().await {
        squares.send(number * number).await?;
    }
    Ok(())
}

async fn consume(squares: Receiver<u64>, in_flight: &AtomicUsize) -> u64 {
    let mut sum = 0;
    while let Some(square) = squares.recv().await {
        sleep(Duration::from_millis(1)).await;
        sum += square;
        in_flight.fetch_sub(1, Relaxed);
    }
    sum
}
