package rpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

func counted(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

func TestI2_FramingIsChosenByTheFirstByte(t *testing.T) {
	for name, c := range map[string]struct {
		in, reply string
		want      []string
	}{
		"lines":                 {"{1}\n{2}\n", "{}\n", []string{"{1}", "{2}"}},
		"lines as saved":        {"\uFEFF{1}\r\n\r\n \n{2}", "{}\n", []string{"{1}", "{2}"}},
		"headers":               {counted("{1}") + counted("{é}"), counted("{}"), []string{"{1}", "{é}"}},
		"other letter case":     {"content-length:3\nContent-Type: x\n\n{1}", counted("{}"), []string{"{1}"}},
		"a counted newline":     {counted("{1}\n") + counted("{2}"), counted("{}"), []string{"{1}\n", "{2}"}},
		"an uncounted newline":  {counted("{1}") + "\r\n" + counted("{2}"), counted("{}"), []string{"{1}", "{2}"}},
		"a count that is short": {"Content-Length: 2\r\n\r\n{1}" + counted("{2}"), counted("{}"), []string{"{1", "{2}"}},
		"no count":              {"Content-Length: x\r\n\r\n{1}" + counted("{2}"), counted("{}"), []string{"refused", "{2}"}},
	} {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			f := newFrames(iotest.OneByteReader(strings.NewReader(c.in)), &out)
			var got []string
			for {
				frame, err := f.read()
				if errors.Is(err, errHeader) {
					frame = []byte("refused")
				} else if err != nil {
					break
				}
				got = append(got, string(frame))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
			if err := f.write([]byte("{}")); err != nil || out.String() != c.reply {
				t.Errorf("wrote %q, %v", out.String(), err)
			}
		})
	}
}

func TestI5_TheLargestMessageIsTakenAndOneByteMoreIsNot(t *testing.T) {
	largest := strings.Repeat("x", MaxMessage)
	for _, frame := range []func(string) string{counted, func(s string) string { return s + "\r\n" }} {
		f := newFrames(strings.NewReader(frame(largest)+frame(largest+"x")+frame("{}")), io.Discard)
		if got, err := f.read(); len(got) != MaxMessage || err != nil {
			t.Errorf("the largest: %d bytes, %v", len(got), err)
		}
		if _, err := f.read(); !errors.As(err, new(*oversizeError)) {
			t.Errorf("one byte more: %v", err)
		}
		if got, err := f.read(); string(got) != "{}" {
			t.Errorf("the next: %q, %v", got, err)
		}
	}
}

// FuzzServe checks that no input ends the connection, and that Brood writes only JSON-RPC.
func FuzzServe(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"method":"initialize","params":{"protocolVersion":1}}`, `[{"id":1}]`, `{"id":1.5,"method":"x"}`, `{"id":-1,"result":1}`,
		`{"id":1,"error":"x"}`, `{"id":"\ud800","method":"session/prompt","params":[]}`, `{"ID":1,"Method":"x"}`, `{"id":-0,"result":1}`, "{", "null",
	} {
		f.Add([]byte(seed), false)
		f.Add([]byte(seed), true)
	}
	f.Fuzz(func(t *testing.T, message []byte, headers bool) {
		const last = `{"id":"last","method":"initialize","params":{"protocolVersion":1}}`
		in := "{}\n" + string(message) + "\n" + last + "\n"
		if headers {
			in = counted(string(message)) + counted(last)
		}
		c := connectRaw(t, newWorld(t, nil))
		go func() { _, _ = io.WriteString(c.in, in) }()
		for out := newFrames(c.out, nil); ; {
			frame, err := out.read()
			var m struct{ JSONRPC, ID any }
			if err != nil || json.Unmarshal(frame, &m) != nil || m.JSONRPC != "2.0" {
				t.Fatalf("got %q, %v", frame, err)
			}
			if m.ID == "last" {
				return
			}
		}
	})
}

// FuzzFrames checks that any bytes are cut into frames without a panic, and without making bytes up.
func FuzzFrames(f *testing.F) {
	for _, seed := range []string{counted("{}"), "Content-Length: 99999999999\r\n\r\n", "content-length:-1\n\n", "{}\n\n{", "C\n\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		for frames := newFrames(bytes.NewReader(in), io.Discard); ; {
			frame, err := frames.read()
			if err != nil && !errors.Is(err, errHeader) {
				return
			}
			if !bytes.Contains(in, frame) {
				t.Fatalf("the input does not hold %q", frame)
			}
		}
	})
}
