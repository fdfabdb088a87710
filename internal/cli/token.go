package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/partledger/partledger/events"
)

func (a *app) tokenCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "token",
		Short: "Make, list and revoke access tokens",
		Example: `  export LEDGER_TOKEN=$(ledgerctl token create ops --role admin)
  ledgerctl token create loader --role write --prefix raw_`,
	}
	command.AddCommand(a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand())
	return command
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var token events.AccessToken
	command := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Make a token and print its secret, once",
		Long: `Make a token and print its secret, once. The first must be an admin's; from
then on the ledger demands a token of everyone, for good.

  read    every read
  write   also publish, declare, keys and runs
  admin   also delete, triggers, backfills, backups and tokens
  server  a projector or another ledgerd on the embedded NATS`,
		Example: `  export LEDGER_TOKEN=$(ledgerctl token create ops --role admin)
  ledgerctl token create loader --role write --prefix raw_ --prefix staging.`,
		Args: takes("NAME"),
		RunE: func(command *cobra.Command, args []string) error {
			if token.Name = args[0]; token.Role == "" {
				return usagef("--role is required: read, write, admin or server")
			}
			made, err := a.client.CreateToken(command.Context(), token)
			if err != nil {
				return err
			}
			a.notef("Made the %s token %s. Keep its secret now: the ledger stores only a hash.", made.Role, made.Name)
			return a.printResult(made, "%s", made.Secret)
		},
	}
	command.Flags().StringVar((*string)(&token.Role), "role", "", "the token's `role`: read, write, admin or server")
	command.Flags().StringArrayVar(&token.Prefixes, "prefix", nil, "confine it to artifacts and sets whose names begin with this `text` (repeatable)")
	return command
}

func (a *app) tokenListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the tokens, without their secrets",
		Example: "  ledgerctl token list",
		Args:    takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			return printList(a, a.client.Tokens(command.Context()), []string{"NAME", "ROLE", "PREFIXES", "CREATED"}, func(token events.AccessToken) []string {
				return []string{token.Name, string(token.Role), strings.Join(token.Prefixes, " "), timeText(token.Created)}
			})
		},
	}
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a token on every server, open connections included",
		Example: "  ledgerctl token revoke loader",
		Args:    takes("NAME"),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.client.RevokeToken(command.Context(), args[0]); err != nil {
				return err
			}
			return a.printResult(map[string]string{"revoked": args[0]}, "revoked %s", args[0])
		},
	}
}
