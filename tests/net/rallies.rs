//! Long runs of small messages, each of which waits for the answer to the one before.

use uvtask::net::{TcpListener, TcpStream};
use uvtask::spawn;

use crate::fixtures::*;
use crate::support::run;

#[test]
fn a_thousand_messages_come_back_in_both_families_whole_or_in_pieces() {
    run(async {
        for (any, piece) in [("127.0.0.1:0", 1), ("127.0.0.1:0", 4), ("[::1]:0", 1), ("[::1]:0", 4)]
        {
            let listener = TcpListener::bind(any).await.unwrap();
            let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            let server = spawn(echo(listener.accept().await.unwrap().0));
            for round in 0..1000_u32 {
                let (message, mut answer) = (round.to_be_bytes(), [0; 4]);
                client.send_all(message.chunks(piece)).await.unwrap();
                client.read_exact(&mut answer).await.unwrap();
                assert_eq!(answer, message);
            }
            client.shutdown().await.unwrap();
            server.await.unwrap();
            assert_eq!(client.recv().await.unwrap(), None);
        }
    });
}
