module example.com/command

go 1.24

require github.com/sirupsen/logrus v1.9.3

require github.com/spf13/cobra v1.10.1

require go.uber.org/zap v1.27.0

require gopkg.in/yaml.v3 v3.0.1

require (
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	github.com/spf13/pflag v1.0.9 // indirect
	go.uber.org/multierr v1.10.0 // indirect
	golang.org/x/sys v0.0.0-20220715151400-c0bba94af5f8 // indirect
)
