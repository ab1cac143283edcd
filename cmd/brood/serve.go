package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/brood/brood/cmd/brood/demo"
	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/rpc"
	"github.com/brood/brood/rpc/protocol"
	"github.com/brood/brood/session/permission"
	"github.com/brood/brood/session/provider/adapters"
)

func (a *app) serveCommand() *cobra.Command {
	var options rpc.Options
	var isDemo bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Be an editor's sidecar, over the Agent Client Protocol",
		Long: `Be an editor's sidecar: JSON-RPC on stdin and stdout, logs on stderr.
It speaks the Agent Client Protocol, in lines or with Content-Length headers, and ends when stdin closes.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := checkMode(options.Defaults.Mode); err != nil {
				return err
			}
			ctx := command.Context()
			if !isDemo {
				return a.serve(ctx, options)
			}
			return a.inDemo(ctx, true, false, func(a *app, repository string) error {
				options.Demo, options.Defaults.Model = &protocol.Demo{Cwd: repository, Prompt: demo.Prompt}, ""
				return a.serve(ctx, options)
			})
		},
	}
	modelFlags(command, &options.Defaults.Model, &options.Defaults.Mode)
	command.Flags().BoolVar(&isDemo, "demo", false, "run a scripted model in a scratch repository, with no key")
	// Language clients add this flag by themselves.
	command.Flags().Bool("stdio", true, "")
	_ = command.Flags().MarkHidden("stdio")
	return command
}

func (a *app) serve(ctx context.Context, options rpc.Options) error {
	surviveBrokenPipes()
	h, err := a.host(ctx, lossy(a.err))
	if err != nil {
		return err
	}
	if terminal.Is(a.in) {
		fmt.Fprintln(a.err, "brood serve waits for an editor's JSON-RPC on stdin. To talk to an agent here, use `brood run`.")
	}
	options.Engine, options.Version, options.Log = h.engine, buildVersion(), h.log
	options.Adapters = adapters.All()
	stopRecovering := h.recoverSoon(ctx)
	rpc.Serve(ctx, a.in, a.out, options)
	stopRecovering()
	defer time.AfterFunc(lastCall-rpc.Farewell, func() { os.Exit(exitFailed) }).Stop()
	return h.Close()
}

// modelFlags adds the two flags that run and serve share.
func modelFlags(command *cobra.Command, model, mode *string) {
	command.Flags().StringVar(model, "model", "", "an alias such as sonnet, a model's `id`, or provider/id")
	command.Flags().StringVar(mode, "permission-mode", "", "the `mode`: default, acceptEdits, plan, dontAsk or bypassPermissions")
	completeWith(command, "model", "sonnet", "opus", "haiku", "fable")
	completeWith(command, "permission-mode", "default", "acceptEdits", "plan", "dontAsk", "bypassPermissions")
}

func completeWith(command *cobra.Command, flag string, values ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func checkMode(mode string) error {
	if _, err := permission.ParseMode(mode); err != nil {
		return usagef("%v", err)
	}
	return nil
}
