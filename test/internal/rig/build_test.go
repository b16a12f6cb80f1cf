package rig

import (
	"strings"
	"testing"

	"github.com/matryer/is"
)

func TestEveryPlantStillApplies(t *testing.T) {
	for _, p := range []Plant{NoFencing, NoLookUp, NoOrdering} {
		if _, err := p.Overlay(t.TempDir()); err != nil {
			t.Error(err)
		}
	}
}

func TestAPlantThatNoLongerAppliesIsAnError(t *testing.T) {
	_, err := Plant{"stale", []edit{{"go.mod", "text that is not there", ""}}}.Overlay(t.TempDir())
	is.New(t).True(err != nil && strings.Contains(err.Error(), "no longer applies"))
}
