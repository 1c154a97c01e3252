//! One connection: its requests, its replies, and the messages of its topics.

use std::io;
use std::sync::Arc;

use uvtask::net::TcpStream;
use uvtask::sync::Context;
use uvtask::{Bytes, select};

use crate::commands;
use crate::reply::Reply;
use crate::request::{self, Parser};
use crate::store::Store;
use crate::topics::{Message, Subscriptions, Topics};

/// How many bytes a subscriber may have waiting for it.
const LARGEST_LAG: usize = 8 << 20;

pub(crate) struct Client {
    stream: TcpStream,
    store: Arc<Store>,
    topics: Arc<Topics>,
    subscriptions: Subscriptions,
}

impl Client {
    pub(crate) fn new(stream: TcpStream, store: Arc<Store>, topics: Arc<Topics>) -> Self {
        Self { stream, store, subscriptions: Subscriptions::new(Arc::clone(&topics)), topics }
    }

    /// Returning drops the stream, which still delivers what was written.
    pub(crate) async fn serve(mut self, stopping: Context) -> io::Result<()> {
        // Outside the loop, since a message may come in the middle of a request.
        let mut parser = Parser::default();
        loop {
            let request = select! {
                // Stopping comes last, so that what has already come is dealt with.
                biased;
                request = self.stream.read_frame(request::LARGEST, |bytes| parser.parse(bytes)) => {
                    request
                }
                Some(message) = self.subscriptions.recv() => {
                    self.deliver(message).await?;
                    continue;
                }
                _ = stopping.cancelled() => return Ok(()),
            };
            // Earlier messages go before the reply, so a run of requests cannot starve them.
            for message in self.subscriptions.take_waiting() {
                self.deliver(message).await?;
            }
            let words = match request {
                Ok(Some(words)) => words,
                Ok(None) => return Ok(()),
                // There is no telling where the next request starts.
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    return self.write(Reply::Error(format!("Protocol error: {error}"))).await;
                }
                Err(error) => return Err(error),
            };
            let Some((name, arguments)) = words.split_first() else { continue };
            match &name.to_ascii_uppercase()[..] {
                b"QUIT" => return self.write(Reply::Status("OK")).await,
                name => self.answer(name, arguments).await?,
            }
        }
    }

    async fn answer(&mut self, name: &[u8], arguments: &[Bytes]) -> io::Result<()> {
        let reply = match (name, arguments) {
            (b"SUBSCRIBE", [_, ..]) => return self.subscribe(arguments).await,
            (b"UNSUBSCRIBE", []) => return self.unsubscribe(&self.subscriptions.names()).await,
            (b"UNSUBSCRIBE", _) => return self.unsubscribe(arguments).await,
            _ if self.subscriptions.len() == 0 => {
                let outcome = commands::run(&self.store, &self.topics, name, arguments).await;
                outcome.unwrap_or_else(Reply::Error)
            }
            (b"PING", [] | [_]) => {
                let text = arguments.first().cloned().unwrap_or_default();
                Reply::Array(vec![Reply::text("pong"), Reply::Bulk(text)])
            }
            _ => Reply::Error("a subscriber may only SUBSCRIBE, UNSUBSCRIBE, PING or QUIT".into()),
        };
        self.write(reply).await
    }

    async fn subscribe(&mut self, topics: &[Bytes]) -> io::Result<()> {
        for topic in topics {
            self.subscriptions.add(topic);
            let count = Reply::count(self.subscriptions.len());
            self.event("subscribe", Reply::Bulk(topic.clone()), count).await?;
        }
        Ok(())
    }

    async fn unsubscribe(&mut self, topics: &[Bytes]) -> io::Result<()> {
        if topics.is_empty() {
            self.event("unsubscribe", Reply::Nil, Reply::count(0)).await?;
        }
        for topic in topics {
            self.subscriptions.remove(topic);
            let count = Reply::count(self.subscriptions.len());
            self.event("unsubscribe", Reply::Bulk(topic.clone()), count).await?;
        }
        Ok(())
    }

    async fn deliver(&self, (topic, text): Message) -> io::Result<()> {
        self.event("message", Reply::Bulk(topic), Reply::Bulk(text)).await
    }

    async fn event(&self, kind: &'static str, topic: Reply, detail: Reply) -> io::Result<()> {
        self.write(Reply::Array(vec![Reply::text(kind), topic, detail])).await
    }

    async fn write(&self, reply: Reply) -> io::Result<()> {
        if self.subscriptions.len() == 0 {
            // A pipeline's replies go out together, and a client that does not read is not read.
            return self.stream.feed(&reply.encode()).await;
        }
        // A subscriber must not wait for its peer, since publishers would then wait for it.
        if self.stream.queued_bytes() > LARGEST_LAG {
            self.stream.close_reset();
            return Err(io::Error::other("a subscriber fell too far behind"));
        }
        self.stream.send(reply.encode()).detach();
        Ok(())
    }
}
