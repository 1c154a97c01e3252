//! One end of a connection. It writes and reads in every way that there is, and checks and counts each byte.

use std::io;
use std::time::Duration;

use fastrand::Rng;
use uvtask::net::TcpStream;
use uvtask::prelude::*;

use crate::KIB;
use crate::pattern::Pattern;
use crate::tally::{Activity, Count};
use crate::watchdog::Pulse;

pub(crate) struct Wire {
    pub(crate) stream: TcpStream,
    pub(crate) activity: Activity,
    pub(crate) is_caller: bool,
    /// Both ends draw the same numbers from it, so each knows what the other owes.
    pub(crate) plan: Rng,
    pub(crate) outgoing: Pattern,
    pub(crate) incoming: Pattern,
    pulse: Pulse,
}

impl Wire {
    /// Tells the server the activity and the seed.
    pub(crate) async fn call(stream: TcpStream, activity: Activity) -> io::Result<Self> {
        let seed = fastrand::u32(..);
        let wire = Self::new(stream, activity, seed, true);
        let [a, b, c, d] = seed.to_le_bytes();
        wire.stream.feed(&[activity as u8, a, b, c, d]).await?;
        Ok(wire)
    }

    pub(crate) async fn answer(stream: TcpStream) -> io::Result<Self> {
        let mut header = [0; 5];
        stream.read_exact(&mut header).await?;
        let [activity, seed @ ..] = header;
        Ok(Self::new(stream, Activity::ALL[usize::from(activity)], u32::from_le_bytes(seed), false))
    }

    fn new(stream: TcpStream, activity: Activity, seed: u32, is_caller: bool) -> Self {
        activity.add(Count::Connections, 1);
        let (ours, theirs) = if is_caller { (seed, !seed) } else { (!seed, seed) };
        Self {
            // The name lets a stuck connection be found in the dump.
            pulse: Pulse::new(
                format_args!("{activity:?} at port"),
                caller_port(&stream, is_caller),
            ),
            stream,
            activity,
            is_caller,
            plan: Rng::with_seed(seed.into()),
            outgoing: Pattern::new(ours),
            incoming: Pattern::new(theirs),
        }
    }

    /// The length of the plan's next message: mostly small, and now and then several buffers.
    pub(crate) fn next_length(&mut self) -> usize {
        let most = if self.plan.u8(..50) == 0 { 200 * KIB } else { 2 * KIB };
        self.plan.usize(1..=most)
    }

    /// The next bytes to go out, which count as sent.
    pub(crate) fn take(&mut self, length: usize) -> &'static [u8] {
        self.activity.add(Count::Sent, length);
        self.pulse.beat();
        self.outgoing.take(length)
    }

    pub(crate) async fn write(&self, bytes: &'static [u8]) -> io::Result<()> {
        match fastrand::u8(..4) {
            0 => self.stream.send(bytes.to_vec()).await,
            1 => self.stream.feed(bytes).await,
            2 => self.stream.write_all(bytes).await,
            _ => self.stream.send_all(bytes.chunks(bytes.len().div_ceil(3))).await,
        }
    }

    /// Sends the plan's next message.
    pub(crate) async fn speak(&mut self) -> io::Result<()> {
        let length = self.next_length();
        let bytes = self.take(length);
        self.write(bytes).await
    }

    /// Receives the plan's next message. The peer must not send another until it is answered.
    pub(crate) async fn hear(&mut self) -> io::Result<()> {
        let mut owed = self.next_length();
        while owed > 0 {
            let count = match fastrand::u8(..4) {
                0 => self.read(owed).await?,
                1 => self.read_impatiently(owed).await?,
                _ => self.recv().await?,
            };
            assert!(count > 0, "{:?}: a clean end, {owed} bytes short", self.activity);
            assert!(count <= owed, "{:?}: {} bytes too many", self.activity, count - owed);
            owed -= count;
        }
        Ok(())
    }

    pub(crate) async fn hear_end(&mut self) -> io::Result<()> {
        assert_eq!(self.recv().await?, 0, "{:?}: bytes after the last", self.activity);
        Ok(())
    }

    /// Gives how many bytes came: 0 at the end.
    pub(crate) async fn recv(&mut self) -> io::Result<usize> {
        let bytes = self.stream.recv().await?.unwrap_or_default();
        Ok(self.check(&bytes))
    }

    pub(crate) async fn read(&mut self, most: usize) -> io::Result<usize> {
        let mut buffer = vec![0; most];
        let count = self.stream.read(&mut buffer).await?;
        Ok(self.check(&buffer[..count]))
    }

    /// Gives up once, which must lose nothing. Polling again and again would hide a lost wake-up.
    async fn read_impatiently(&mut self, length: usize) -> io::Result<usize> {
        let mut buffer = vec![0; length];
        let limit = Duration::from_micros(fastrand::u64(..500));
        if let Ok(outcome) = self.stream.read_exact(&mut buffer).timeout(limit).await {
            return outcome.map(|()| self.check(&buffer));
        }
        self.activity.add(Count::Cancelled, 1);
        self.read(length).await
    }

    fn check(&mut self, bytes: &[u8]) -> usize {
        self.incoming.check(bytes);
        self.activity.add(Count::Received, bytes.len());
        self.pulse.beat();
        bytes.len()
    }
}

fn caller_port(stream: &TcpStream, is_caller: bool) -> u64 {
    let address = if is_caller { stream.local_addr() } else { stream.peer_addr() };
    address.map_or(0, |address| address.port().into())
}
