//nolint:bodyclose // The client closes the responses that these tests make for it.
package provider_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/brood/brood/session/provider"
)

// replying answers with a stream of the Messages API that holds these content blocks.
func replying(blocks ...string) func(int, *http.Request) (*http.Response, error) {
	var stream strings.Builder
	stream.WriteString(`data: {"type":"message_start","message":{}}` + "\n\n")
	for i, block := range blocks {
		fmt.Fprintf(&stream, `data: {"type":"content_block_start","index":%d,"content_block":%s}`+"\n\n", i, block)
		fmt.Fprintf(&stream, `data: {"type":"content_block_stop","index":%d}`+"\n\n", i)
	}
	stream.WriteString(`data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}` + "\n\n" + `data: {"type":"message_stop"}` + "\n\n")
	return func(int, *http.Request) (*http.Response, error) { return respond(http.StatusOK, stream.String()) }
}

func TestLimitsOfAReply(t *testing.T) {
	text := func(size int) string { return `{"type":"text","text":"` + strings.Repeat("x", size) + `"}` }
	calls := func(n int) (blocks []string) {
		for i := range n {
			blocks = append(blocks, fmt.Sprintf(`{"type":"tool_use","id":"c%d","name":"Read","input":{}}`, i))
		}
		return blocks
	}
	for name, c := range map[string]struct {
		blocks []string
		says   string
	}{
		"the most blocks":  {calls(4096), "<nil>"},
		"one block more":   {calls(4097), "4096 blocks"},
		"the longest text": {[]string{text(16 << 20)}, "<nil>"},
		"one byte more":    {[]string{text(16<<20 + 1)}, "16 MiB"},
		"a large event":    {[]string{text(provider.MaxEvent)}, "an event passed Brood's limit of 32 MiB"},
	} {
		simulate(t, name, replying(c.blocks...), func(t *testing.T, n *network, client *provider.Client) {
			_, err := client.Complete(t.Context(), request(""), nil)
			if wantIn(t, fmt.Sprint(err), c.says); len(n.times) != 1 {
				t.Errorf("it tried at %v", n.times)
			}
		})
	}
}

func TestLimitOfAnArgumentsNesting(t *testing.T) {
	for depth, malformed := range map[int]string{200: "", 201: "the arguments are nested more than 200 deep"} {
		arguments := strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
		answer := replying(`{"type":"tool_use","id":"c","name":"Read","input":` + arguments + `}`)
		simulate(t, fmt.Sprint(depth), answer, func(t *testing.T, _ *network, client *provider.Client) {
			if reply, err := client.Complete(t.Context(), request(""), nil); err != nil || reply.Calls()[0].Malformed != malformed {
				t.Errorf("got %+v, %v", reply, err)
			}
		})
	}
}

func TestLimitOfRetryAfter(t *testing.T) {
	for seconds, says := range map[string]string{"300": "<nil>", "301": "asks for a pause of 5m1s"} {
		limited := once(func(*http.Request) (*http.Response, error) {
			return respond(http.StatusTooManyRequests, "", "Retry-After", seconds)
		})
		simulate(t, seconds, limited, func(t *testing.T, _ *network, client *provider.Client) {
			_, err := client.Complete(t.Context(), request(""), nil)
			wantIn(t, fmt.Sprint(err), says)
		})
	}
}
