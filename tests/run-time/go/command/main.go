// A cobra command that reads YAML and logs with zap and logrus.
package main

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"gopkg.in/yaml.v3"
)

const document = `
defaults: &defaults {timeout: 3s, ports: [80, 443]}
service:
  <<: *defaults
  note: | # kept as it is
    "two"
    lines
`

type service struct {
	Timeout time.Duration
	Ports   []int  `yaml:"ports,flow"`
	Note    string `yaml:"note,omitempty"`
}

func show(command *cobra.Command, _ []string) error {
	var services map[string]service
	if err := yaml.Unmarshal([]byte(document), &services); err != nil {
		return err
	}
	text, err := yaml.Marshal(services)
	if err != nil {
		return err
	}
	command.Println(string(text))

	wait, _ := command.Flags().GetDuration("wait")
	for _, config := range []zap.Config{zap.NewProductionConfig(), zap.NewDevelopmentConfig()} {
		logger := zap.Must(config.Build()).Named("show").With(zap.Duration("wait", wait))
		logger.Error("read", zap.Any("services", services), zap.Ints("ports", []int{80}), zap.Error(errors.New("example")))
		logger.Sugar().Infow("done", "count", len(services), "at", time.Now())
		zap.NewStdLog(logger).Print("from the standard logger")
		_ = logger.Sync()
	}
	logrus.WithField("wait", wait).Warnf("%d services", len(services))
	logrus.SetFormatter(&logrus.JSONFormatter{})
	logrus.WithError(errors.New("example")).Info("done")
	fmt.Println(logrus.GetLevel())
	return nil
}

func main() {
	root := &cobra.Command{Use: "tool", Version: "1"}
	root.SetUsageTemplate("{{.UseLine}}\n{{range .Commands}}{{rpad .Name .NamePadding}}{{end}}\n{{.LocalFlags.FlagUsages}}")
	root.PersistentFlags().CountP("verbose", "v", "log more")
	child := &cobra.Command{Use: "show NAME", Args: cobra.ExactArgs(1), RunE: show}
	child.Flags().Duration("wait", time.Second, "how long to wait")
	child.Flags().StringSlice("tag", nil, "tags to show")
	root.AddCommand(child)
	for _, arguments := range [][]string{
		{"show", "a", "-vv", "--wait=2s", "--tag", "a,b"}, {"help", "show"}, {"shwo"}, {"completion", "bash"},
	} {
		root.SetArgs(arguments)
		if err := root.Execute(); err != nil {
			log.Print(err)
		}
	}
}
