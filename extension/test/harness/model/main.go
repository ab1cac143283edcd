// Command model serves the scripted provider, and lets the test that started it play the model.
// Its first line of output is the environment that reaches it. Each later line is a request, which a line of input answers.
package main

import (
	"encoding/json"
	"log"
	"os"
	"sync"

	"github.com/brood/brood/session/provider/scripted"
)

type request struct {
	ID            int
	Model, Effort string
	First, Last   scripted.Message
}

type answer struct {
	ID    int
	Reply scripted.Reply
}

type relay struct {
	mu      sync.Mutex
	out     *json.Encoder
	waiting []chan scripted.Reply
}

func (r *relay) play(asked *scripted.Request) scripted.Reply {
	out := request{Model: asked.Model, Effort: asked.Effort, First: asked.Messages[0], Last: asked.Messages[len(asked.Messages)-1]}
	reply := make(chan scripted.Reply, 1)
	r.mu.Lock()
	out.ID = len(r.waiting)
	r.waiting = append(r.waiting, reply)
	r.print(out)
	r.mu.Unlock()
	select {
	case given := <-reply:
		return given
	case <-asked.Context.Done():
		return scripted.Reply{}
	}
}

func (r *relay) print(value any) {
	if err := r.out.Encode(value); err != nil {
		log.Fatal(err)
	}
}

func main() {
	r := &relay{out: json.NewEncoder(os.Stdout)}
	server := scripted.Start(r.play)
	defer server.Close()
	server.Forget()
	r.print(server.Env())
	for in := json.NewDecoder(os.Stdin); ; {
		var given answer
		if in.Decode(&given) != nil {
			return
		}
		r.mu.Lock()
		r.waiting[given.ID] <- given.Reply
		r.mu.Unlock()
	}
}
