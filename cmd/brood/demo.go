package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/brood/brood/cmd/brood/demo"
	"github.com/brood/brood/cmd/brood/terminal"
	"github.com/brood/brood/session/provider/scripted"
)

func (a *app) demoCommand() *cobra.Command {
	var keep bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "See Brood work, with no key and no network",
		Long: `See Brood work, with no key and no network. A scripted model drives the real engine and tools in a
scratch repository: three children look into a bug, a worker fixes it, and its diff is reviewed and merged.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			return a.inDemo(ctx, terminal.Is(a.err), keep, func(a *app, repository string) error {
				o := runOptions{format: "text", demo: true}
				o.settings.Cwd, o.client.Allow = repository, demo.Rules()
				return a.run(ctx, o, demo.Prompt)
			})
		},
	}
	command.Flags().BoolVar(&keep, "keep", false, "keep the scratch repository, and say where it is")
	return command
}

// inDemo calls do with an app that has a scratch home and the scripted model.
func (a *app) inDemo(ctx context.Context, paced, keep bool, do func(a *app, repository string) error) error {
	scratch, err := demo.NewScratch(ctx, a.env)
	if err != nil {
		return err
	}
	model := scripted.Start(demo.Model(paced))
	model.Forget()
	err = do(&app{env: append(scratch.Env, model.Env()...), in: a.in, out: a.out, err: a.err, scratch: true}, scratch.Repository)
	model.Close()
	if keep {
		fmt.Fprintln(a.err, "The repository is kept in", scratch.Repository)
		return err
	}
	return errors.Join(err, scratch.Remove())
}
