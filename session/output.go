package session

import (
	"fmt"

	"github.com/brood/brood/catalog"
	"github.com/brood/brood/session/transcript"
)

// maxOutputRetries is how many more tries a reply gets to satisfy outputSchema (R9).
const maxOutputRetries = 2

func (s *session) checkSchema(reply *transcript.Entry) error {
	if s.Ceiling.OutputSchema == nil {
		return nil
	}
	_, err := catalog.CheckOutput(s.Ceiling.OutputSchema, reply.Text())
	return err
}

// checkOutput reports whether the run goes on, because its last reply must be mended.
func (r *run) checkOutput(reply *transcript.Entry) (more bool, err error) {
	problem := r.s.checkSchema(reply)
	if problem == nil {
		return false, nil
	}
	if r.retries++; r.retries > maxOutputRetries {
		return false, fmt.Errorf("its reply did not satisfy its outputSchema in %d tries: %w", r.retries, problem)
	}
	return true, r.tell("Reply again, with only the JSON value, since " + problem.Error())
}
