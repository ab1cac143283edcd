package adapters_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brood/brood/session/provider"
	"github.com/brood/brood/session/provider/adapters"
	"github.com/brood/brood/session/transcript"
)

// The answer comes only to a request in which aimock finds the tool's result.
const aimockFixtures = `{"fixtures":[
	{"match":{"toolResultContains":"text of"},"response":{"content":"Both are short – très courts."}},
	{"match":{"userMessage":"Read both.","toolName":"Read","systemMessage":"Be brief.","hasToolResult":false},"response":{"toolCalls":[
		{"name":"Read","arguments":"{\"path\":\"é.txt\"}"},{"name":"Read","arguments":"{\"path\":\"b.txt\"}"}]}}]}`

func startAimock(t *testing.T) (address string) {
	cli := "../../../rpc/testdata/clients/node_modules/@copilotkit/aimock/dist/cli.js"
	if _, err := os.Stat(cli); err != nil && os.Getenv("CI") == "" {
		t.Skip("run make test, which installs aimock")
	}
	fixtures := write(t, filepath.Join(t.TempDir(), "fixtures.json"), aimockFixtures)
	cmd := exec.CommandContext(t.Context(), "node", cli, "--port", "0", "--chunk-size", "5", "--fixtures", fixtures)
	cmd.Env, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH")}, os.Stderr
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it by then
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if _, address, ok := strings.Cut(lines.Text(), "listening on "); ok {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return address
		}
	}
	t.Fatal("aimock did not start")
	return ""
}

// vertexRoute stands before aimock, which has no route for Claude on Vertex. It changes the path and names the model.
func vertexRoute(t *testing.T, address string) string {
	messages, _ := url.Parse(address + "/v1/messages")
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		body, _ := io.ReadAll(r.In.Body)
		named := `{"model":"claude-opus-5-6",` + string(body[1:])
		r.Out.URL, r.Out.Body, r.Out.ContentLength = messages, io.NopCloser(strings.NewReader(named)), int64(len(named))
	}, Transport: &http.Transport{DisableKeepAlives: true}})
	t.Cleanup(server.Close)
	return server.URL
}

func TestV1_EveryAdapterCompletesAToolUsingTurnAgainstAimock(t *testing.T) {
	address := startAimock(t)
	variables := map[string]string{
		"anthropic": "ANTHROPIC_BASE_URL=" + address, "bedrock": "ANTHROPIC_BEDROCK_BASE_URL=" + address, "vertex": "ANTHROPIC_VERTEX_BASE_URL=" + vertexRoute(t, address),
		"openai": "OPENAI_BASE_URL=" + address, "openai-5.5": "OPENAI_BASE_URL=" + address, "llama.cpp": "OPENAI_BASE_URL=" + address,
		"codex": "CODEX_BASE_URL=" + address + "/v1", "gemini": "GOOGLE_GEMINI_BASE_URL=" + address, "ollama": "OLLAMA_HOST=" + address,
		"openrouter": "OPENROUTER_BASE_URL=" + address + "/api/v1", "deepseek": "DEEPSEEK_BASE_URL=" + address,
	}
	eachHost(t, func(t *testing.T, r *rig) {
		if variables[r.name] == "" {
			t.Fatal("the host has no loopback address")
		}
		r.client = provider.New(provider.Options{Env: append(strings.Fields(r.env), variables[r.name]), Adapters: adapters.All(), Backoff: 1})
		t.Cleanup(r.client.Close)
		r.body = "{}" // requests bypass the rig
		history := r.step()
		if got := outcomeOf(history[1]); got.Calls != `Read{"path":"é.txt"}Read{"path":"b.txt"}` || got.Stop != transcript.ToolUse {
			t.Fatalf("the first reply is %+v", got)
		}
		if got := outcomeOf(r.complete(history...)); got.Text != "Both are short – très courts." || got.Stop != transcript.EndTurn {
			t.Errorf("the second reply is %+v", got)
		}
	})
}
