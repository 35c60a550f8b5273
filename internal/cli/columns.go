package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) columnsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "columns DATA",
		Short: "List the columns, their types, and the indexes that serve them",
		Long: `List every column, and every member of a nested one, by the name that --key, --where
and --select take. It needs no index.`,
		Example: `  chunkdex columns s3://logs/app/`,
	}
	asJSON := jsonFlag(command)
	return a.onData(command, func(c call) error {
		columns, warnings, err := c.ds.Columns(c.ctx)
		if err != nil {
			return err
		}
		if a.log.warn(warnings...); *asJSON {
			return a.out.json(columns)
		}
		var rows [][]string
		if a.out.width > 0 {
			rows = append(rows, []string{"column", "types", "indexes"})
		}
		for _, column := range columns {
			rows = append(rows, []string{column.Name, strings.Join(column.Types, ", "), strings.Join(column.Indexes, ", ")})
		}
		a.out.grid("lll", rows)
		return nil
	})
}
