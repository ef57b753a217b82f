package probeserver

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/wire"
	"github.com/gpuspan/gpuspan/internal/spelling"
)

// Settings say what a probe records.
type Settings struct {
	Mode string `mapstructure:"mode"`
	// Share is the part of the time that the mode sampled spends on detail. It also sets how often other launches, and sampled graphs, are timed.
	Share  float64 `mapstructure:"share"`
	API    string  `mapstructure:"api"`
	Graphs string  `mapstructure:"graphs"`
	Ops    bool    `mapstructure:"ops"`
	Stacks bool    `mapstructure:"stacks"`
	Shapes bool    `mapstructure:"shapes"`
}

// DefaultSettings are cheap enough to leave on.
func DefaultSettings() Settings {
	return Settings{Mode: "continuous", Share: 0.02, API: "launches", Graphs: "whole"}
}

// Choices lists the values that each setting but share can take.
var Choices = map[string][]string{
	"mode":   {"continuous", "sampled", "on_demand", "light"},
	"api":    {"launches", "runtime", "driver", "actions", "all"},
	"graphs": {"whole", "nodes", "sampled"},
	"ops":    {"true", "false"},
	"stacks": {"true", "false"},
	"shapes": {"true", "false"},
}

// decimal is the only form of a number that a probe reads.
var decimal = regexp.MustCompile(`^[0-9]*\.?[0-9]+$`)

// CheckSetting returns an error that says what the setting can be, if not value.
func CheckSetting(key, value string) error {
	if key == "share" {
		if share, _ := strconv.ParseFloat(value, 64); !decimal.MatchString(value) || share <= 0 || share > 1 {
			return fmt.Errorf("%q is not a decimal above 0 and at most 1; for 2%% of the time, write 0.02", value)
		}
		return nil
	}
	return spelling.OneOf(value, Choices[key]...)
}

// Properties returns the settings in the form that the stream carries.
func (s Settings) Properties() []activity.Property {
	return []activity.Property{
		{Kind: activity.Setting, Key: "mode", Value: s.Mode},
		{Kind: activity.Setting, Key: "share", Value: strconv.FormatFloat(s.Share, 'f', -1, 64)},
		{Kind: activity.Setting, Key: "api", Value: s.API},
		{Kind: activity.Setting, Key: "graphs", Value: s.Graphs},
		{Kind: activity.Setting, Key: "ops", Value: strconv.FormatBool(s.Ops)},
		{Kind: activity.Setting, Key: "stacks", Value: strconv.FormatBool(s.Stacks)},
		{Kind: activity.Setting, Key: "shapes", Value: strconv.FormatBool(s.Shapes)},
	}
}

// Check names each setting that has no such value.
func (s Settings) Check() error {
	var problems []error
	for _, p := range s.Properties() {
		if err := CheckSetting(p.Key, p.Value); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", p.Key, err))
		}
	}
	return errors.Join(problems...)
}

// greeting is what the server sends to each probe.
func (s Settings) greeting() []byte {
	out := bytes.NewBuffer(wire.Preamble())
	encoder := wire.NewEncoder(out, 0)
	for _, p := range s.Properties() {
		encoder.Property(p)
	}
	encoder.Close()
	return out.Bytes()
}
