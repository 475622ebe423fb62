package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"vorodb/internal/client"
	"vorodb/internal/server"
)

// clientConfig returns the settings with which a tool connects to url, or by default to the local server.
func clientConfig(url string) (*pgx.ConnConfig, error) {
	var local client.Local
	local.Host, local.Port, _ = strings.Cut(server.DefaultAddress, ":")
	if dir, err := server.DefaultDataDir(); err == nil { // a user with no home can still give a URL
		local.Passfile = server.PassFile(dir)
	}
	return local.Config(url)
}

// asClient gives cmd the flag --url, and makes it call run with a connection to that server.
func asClient(cmd *cobra.Command, run func(conn *pgx.Conn, args []string) error) *cobra.Command {
	url := cmd.Flags().String("url", "", "the server (default: the PG* variables, then the local server and its pgpass file)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := clientConfig(*url)
		if err != nil {
			return err
		}
		conn, err := client.Connect(cmd.Context(), config)
		if err != nil {
			return err
		}
		defer conn.Close(cmd.Context())
		return run(conn, args)
	}
	return cmd
}

// tableFlag is a flag that names a table.
type tableFlag struct{ pgx.Identifier }

func (t *tableFlag) String() string { return t.Sanitize() }
func (t *tableFlag) Type() string   { return "name" }

func (t *tableFlag) Set(name string) (err error) {
	t.Identifier, err = client.Table(name)
	return err
}

// choiceFlag adds a flag that takes one of a few words, which the shell completes.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, choices ...string) {
	cmd.Flags().Var(choice{value, choices}, name, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

type choice struct {
	value   *string
	choices []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.choices, "|") }

func (c choice) Set(value string) error {
	if !slices.Contains(c.choices, value) {
		return fmt.Errorf("the choices are %s", strings.Join(c.choices, " "))
	}
	*c.value = value
	return nil
}
