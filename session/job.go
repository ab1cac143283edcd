package session

import (
	"fmt"
	"slices"

	"github.com/brood/brood/session/delegate"
	"github.com/brood/brood/session/prompt"
	"github.com/brood/brood/session/tool"
	"github.com/brood/brood/session/transcript"
)

const (
	// maxJobs is how many background commands one session runs at once.
	maxJobs = 32
	// keptJobs is how many ended jobs stay readable, and jobTail how much of a job's output comes with its end.
	keptJobs = 16
	jobTail  = 4000
)

// A job is a background command that a session owns. The conversation's lock guards its fields.
type job struct {
	*tool.Job
	// done is closed once the job's end has been recorded.
	done  chan struct{}
	ended bool
	exit  tool.Exit
	// byOwner means that the session stopped the job itself, and needs no word of its end.
	byOwner bool
}

func (s *session) job(id string) *job {
	if i := slices.IndexFunc(s.jobs, func(j *job) bool { return j.ID == id }); i >= 0 {
		return s.jobs[i]
	}
	return nil
}

func (j *job) label() string { return fmt.Sprintf("job %s %q", j.ID, prompt.Line(j.Title, maxTitle)) }

func (j *job) view(owner *session) Job {
	v := Job{ID: j.ID, Session: owner.id, Tool: "Bash", Title: j.Title, Since: j.Started}
	if j.Monitor {
		v.Tool = "Monitor"
	}
	return v
}

// stop returns once the job's processes are gone and its end is recorded. The caller does not hold the lock.
func (j *job) stop() {
	j.Stop()
	<-j.done
}

// ending is what a job's owner is told of its end. A monitor's lines have been sent already.
func (j *job) ending() string {
	output := ""
	if !j.Monitor || j.exit.Failed() {
		output = j.Tail(jobTail)
	}
	return prompt.JobEvent(fmt.Sprintf("%s %s.", j.label(), j.exit), output)
}

// waited is the result of a Jobs call that waited for the job.
func (j *job) waited(why delegate.Why) result {
	switch why {
	case delegate.Finished:
		return result{Text: j.ending()}
	case delegate.Abandoned:
		return refusal(prompt.CallStopped)
	}
	return result{Text: j.label() + " is still running. " + waitEnded(why) + "Its end will wake you."}
}

// roomForJob refuses a background command before it starts. Such calls run one at a time.
func (r *run) roomForJob() error {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	if len(r.s.rules.Jobs) >= maxJobs {
		return fmt.Errorf("the command did not run: %d background jobs are running, which is the limit. Stop one, or wait for it", maxJobs)
	}
	return nil
}

// adopt takes over the job that a call has started.
func (r *run) adopt(call transcript.Block, started tool.Result) result {
	j := &job{Job: started.Job, done: make(chan struct{})}
	s, adopted := r.s, false
	res := r.within(call, func(ch *change) result {
		if err := ch.tree.JobStarted(s.number(), j.ID); err != nil {
			return refusal(prompt.CallStopped)
		}
		if len(s.jobs)-len(s.rules.Jobs) >= keptJobs {
			if oldest := slices.IndexFunc(s.jobs, func(o *job) bool { return o.ended }); oldest >= 0 {
				s.jobs = slices.Delete(s.jobs, oldest, oldest+1)
			}
		}
		s.jobs = append(s.jobs, j)
		ch.then(func() {
			adopted = true
			ch.work.Go(func() { r.c.followJob(s, j) })
		})
		return result{Text: started.Text, Display: "Running in the background."}
	})
	if !adopted {
		j.Stop()
	}
	return res
}

// followJob turns a job's lines and its end into mail for its owner.
func (c *Conversation) followJob(s *session, j *job) {
	defer close(j.done)
	// A failed edit has already ended the job, with the conversation.
	tell := func(post func(*change) int, text func() string) {
		_ = c.edit(func(ch *change) error {
			if id := post(ch); id != 0 {
				ch.post(id, &letter{Entry: transcript.New(transcript.Event, text())})
			}
			ch.touch(s)
			return nil
		})
	}
	skipped := ""
	exit := j.Follow(func(lines string) {
		posted := false
		tell(func(ch *change) int { return ch.tree.JobOutput(ch.now, s.number(), j.ID) }, func() string {
			posted = true
			return prompt.JobEvent(j.label()+" printed"+skipped+":", lines)
		})
		if skipped = ""; !posted {
			skipped = " (after lines that were left out while too many were unread)"
		}
	})
	tell(func(ch *change) int {
		j.ended, j.exit = true, exit
		return ch.tree.JobEnded(ch.now, s.number(), j.ID, j.byOwner)
	}, j.ending)
}

// backgroundWork names a session's running jobs and children (B6). The caller holds the lock.
func (c *Conversation) backgroundWork(s *session) (work []string) {
	for _, j := range s.jobs {
		if !j.ended {
			work = append(work, j.label())
		}
	}
	for _, below := range c.subtree(s)[1:] {
		if below.rules.State.Active() {
			work = append(work, below.label())
		}
	}
	return work
}
