//! One end, played by futures: some writers, some readers, and one that ends it.

use fastrand::Rng;
use futures::StreamExt;
use futures::channel::mpsc;
use futures::future::{AbortHandle, abortable};
use uvtask::prelude::*;
use uvtask::time::sleep;

use crate::executors::{Executor, Running};
use crate::ledger::{MOST_WRITERS, Pen};
use crate::opening::{End, Ending};
use crate::reading::{self, Reader};
use crate::timing::{Patience, moment};
use crate::writing::Writer;

pub(crate) fn start(end: End, pen: &Pen, mut random: Rng, executors: &[Executor]) -> Vec<Running> {
    let (mut parties, mut aborts) = (Vec::new(), Vec::new());
    let mut start = |random: &mut Rng, party: futures::future::BoxFuture<'static, ()>| {
        let (party, abort) = abortable(party);
        aborts.push(abort);
        parties.push(Executor::pick(random, executors).start(async { _ = party.await }));
    };

    let (writing, mut writers_gone) = mpsc::unbounded::<()>();
    let writers = if end.writes { random.usize(..=MOST_WRITERS) } else { 0 };
    let may_break = random.u8(..4) == 0;
    for _ in 0..writers {
        let (end, pen, writing) = (end.clone(), pen.clone(), writing.clone());
        let writer = Writer { end, pen, random: random.fork(), is_alone: writers == 1, may_break };
        start(
            &mut random,
            Box::pin(async {
                writer.run().await;
                drop(writing);
            }),
        );
    }
    let readers = if end.reads { [1, 1, 2, 3][random.usize(..4)] } else { 0 };
    for _ in 0..readers {
        let reader = Reader::new(end.stream.clone(), pen.clone(), random.fork(), readers == 1);
        start(&mut random, Box::pin(reader.run()));
    }
    if end.reads && random.bool() {
        let onlooker = reading::look_on(end.stream.clone(), random.fork());
        start(&mut random, Box::pin(onlooker));
    }

    let (executor, pen) = (Executor::pick(&mut random, executors), pen.clone());
    parties.push(executor.start(async move {
        match random.u8(..3) {
            0 => _ = writers_gone.next().timeout(moment(&mut random) * 2).await,
            _ => _ = writers_gone.next().await,
        }
        finish(&end, &pen, &mut random, &aborts).await;
        if random.u8(..6) == 0 {
            sleep(moment(&mut random)).await;
            finish(&end, &pen, &mut random, &aborts).await;
        }
    }));
    parties
}

async fn finish(end: &End, pen: &Pen, random: &mut Rng, others: &[AbortHandle]) {
    let (stream, patience) = (&end.stream, Patience::pick(random));
    match end.temper.ending(random) {
        Ending::Reset => {
            pen.will_cut();
            pen.will_leave();
            stream.close_reset();
        }
        Ending::Close => {
            pen.will_leave();
            if let Some(Err(error)) = patience.attempt(stream.close()).await {
                pen.write_failed(&error);
            }
        }
        // Whichever clone goes last closes it.
        Ending::Drop => {
            pen.will_leave();
            others.iter().for_each(AbortHandle::abort);
        }
        Ending::Shutdown => {
            pen.will_end();
            patience.attempt(stream.shutdown()).await;
            // A broken stream cannot end cleanly, so its peer hears nothing until it is closed.
            if let Err(error) = stream.shutdown().await {
                pen.write_failed(&error);
                pen.will_leave();
                stream.close().detach();
            }
        }
    }
}
