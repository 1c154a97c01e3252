//! Makes and accepts the connections, and gives both ends of each to its activity.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use uvtask::net::{TcpListener, TcpStream};
use uvtask::time::sleep;

use crate::player::Load;
use crate::support::ms;
use crate::tally::{Activity, Count};
use crate::wire::Wire;
use crate::{Size, churn, long_lived, resets, slow_readers};

/// A closed connection keeps its pair of ports for a minute. With a listener for each lane of churn,
/// and this pause, no listener uses up more than 6,000 of the 28,000 ephemeral ports.
const LISTENERS: usize = 8;
const PAUSE: Duration = ms(10);

/// Gives the ports.
pub(crate) fn listen(load: &Load) -> String {
    let ports = [(); LISTENERS].map(|()| {
        let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
        let port = listener.local_addr().unwrap().port();
        load.spawn(accept(listener, load.clone()));
        port
    });
    serde_json::to_string(&ports).unwrap()
}

async fn accept(listener: TcpListener, load: Load) {
    while let Ok(accepted) = load.stop.run(listener.accept()).await {
        let (stream, peer) = accepted.unwrap();
        load.spawn(async move {
            serve(stream).await.unwrap_or_else(|error| panic!("serving {peer}: {error}"));
        });
    }
}

async fn serve(stream: TcpStream) -> io::Result<()> {
    let wire = Wire::answer(stream).await?;
    let activity = wire.activity;
    if activity == Activity::LongLived {
        return long_lived::serve(wire).await;
    }
    converse(wire).await?;
    activity.add(Count::Rounds, 1);
    Ok(())
}

pub(crate) fn connect(load: &Load, ports: &str, size: Size) {
    let ports: [u16; LISTENERS] = serde_json::from_str(ports).unwrap();
    let call = move |activity, lane: usize| async move {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, ports[lane % LISTENERS])).await?;
        Wire::call(stream, activity).await
    };
    for lane in 0..size.long_lived {
        let stop = load.stop.clone();
        load.spawn(async move {
            // Spread out, so that a small backlog does not overflow.
            sleep(Duration::from_micros(200) * lane as u32).await;
            let wire = call(Activity::LongLived, lane).await.unwrap();
            long_lived::ask(wire, size.silence, stop).await.expect("a long-lived connection");
        });
    }
    for (activity, lanes) in
        [(Activity::Churn, LISTENERS), (Activity::Resets, 2), (Activity::SlowReaders, 8)]
    {
        load.repeat(activity, lanes, move |lane, _| async move {
            sleep(PAUSE).await;
            converse(call(activity, lane).await?).await
        });
    }
}

/// Either end of a short connection. Its plan says which end leads, so each process plays both parts.
async fn converse(mut wire: Wire) -> io::Result<()> {
    let leads = wire.plan.bool() == wire.is_caller;
    // Boxed, or every long-lived connection's task would have room for the largest of these.
    match wire.activity {
        Activity::Churn => Box::pin(churn::converse(wire, leads)).await,
        Activity::Resets => Box::pin(resets::converse(wire, leads)).await,
        Activity::SlowReaders => Box::pin(slow_readers::converse(wire, leads)).await,
        other => panic!("{other:?} has no short connections"),
    }
}
