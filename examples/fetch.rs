//! Fetches many URLs at once: `fetch https://example.com/ https://example.org/`.
//!
//! It prints a line for each as it ends, and exits with 1 after any error or status of 400 and up.

use std::process::ExitCode;
use std::{env, io};

use uvtask::http::{self, StatusCode};

const AT_ONCE: usize = 8;

fn main() -> ExitCode {
    let urls: Vec<_> = env::args().skip(1).collect();
    if urls.is_empty() {
        eprintln!("usage: fetch URL...");
        return ExitCode::from(2);
    }
    let succeeded = uvtask::block_on(uvtask::map_concurrent(&urls, AT_ONCE, async |url| {
        let outcome = fetch(url).await;
        match &outcome {
            Ok((status, size)) => println!("{url}: {status}, {size} bytes"),
            Err(error) => println!("{url}: error: {error}"),
        }
        outcome.is_ok_and(|(status, _)| status.as_u16() < 400)
    }));
    if succeeded.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

async fn fetch(url: &str) -> io::Result<(StatusCode, usize)> {
    let mut response = http::get(url).await?;
    let mut size = 0;
    // Piece by piece, so that a large body takes little memory.
    while let Some(chunk) = response.chunk().await? {
        size += chunk.len();
    }
    Ok((response.status(), size))
}
