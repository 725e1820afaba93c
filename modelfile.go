package swapcon

import (
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/base/wire"
	"github.com/swapcon/swapcon/internal/learn/attacktype"
	"github.com/swapcon/swapcon/internal/learn/calibrate"
	"github.com/swapcon/swapcon/table"
)

const (
	// FormatVersion is the version of the model files that this release writes.
	// Every release reads all versions up to its own.
	FormatVersion = 2
	// MaxModelBytes is the size of the largest model file.
	MaxModelBytes = 1 << 30
)

type fileBody struct {
	Features    table.Schema
	Kind        string
	Model       wire.Nested
	Calibration calibrate.Curve
	Threshold   float64
	Training    Training
	Memory      storedRows
	Fresh       storedRows
	// FreshByRule has one element for each row of Fresh, or none in older files.
	FreshByRule []bool `cbor:",omitempty"`
	Reference   []byte
	// Format 1 has none of the rest.
	Pools  bool
	Judged storedJudged
	// Types is the model of Training.AttackTypes, if there are any.
	Types []byte `cbor:",omitempty"`
}

// Save writes the model file. It appears whole or not at all.
func (d *Detector) Save(path string) error { return saveFile(path, d) }

// WriteTo writes what [Read] reads.
func (d *Detector) WriteTo(w io.Writer) (int64, error) {
	if loaders[d.Kind()] == nil {
		return 0, problem.Errorf(ErrUnsupportedModel, "a model of kind %q cannot be saved, since nothing could load it", d.Kind())
	}
	state, err := d.model.MarshalBinary()
	if err != nil {
		return 0, err
	}
	reference, err := d.reference.MarshalBinary()
	if err != nil {
		return 0, err
	}
	types, err := d.types.MarshalBinary()
	if err != nil {
		return 0, err
	}
	return modelFile.write(w, fileBody{
		Features: d.schema, Kind: d.Kind(), Model: state, Calibration: d.calibration, Threshold: d.threshold, Training: d.training,
		Memory: storeRows(d.memory), Fresh: storeRows(d.freshRows()), FreshByRule: d.byRule, Reference: reference, Pools: d.pools,
		Judged: storeJudged(d.judged, d.freshRows()), Types: types,
	})
}

// Load reads a model file. Its scores are identical to those before saving.
func Load(path string) (*Detector, error) { return loadFile(path, Read) }

// Read reads a model file from a stream. The file is data only, and memory is
// taken in proportion to the bytes that arrive, whatever they claim.
func Read(r io.Reader) (*Detector, error) {
	body, err := modelFile.read(r)
	if err != nil {
		return nil, err
	}
	return decode(body)
}

func decode(data []byte) (*Detector, error) {
	var body fileBody
	if err := wire.Unmarshal(data, &body); err != nil {
		return nil, modelFile.damaged(err)
	}
	if err := body.Features.Validate(); err != nil {
		return nil, modelFile.damaged(err)
	}
	if !body.Calibration.Valid() || !(body.Threshold >= 0 && body.Threshold <= 1) {
		return nil, modelFile.damaged(errors.New("its calibration or threshold is out of range"))
	}
	load := loaders[body.Kind]
	if load == nil {
		return nil, problem.Errorf(ErrUnsupportedModel, "this release does not know models of kind %q\nhint: upgrade swapcon", body.Kind)
	}
	d := &Detector{
		schema: body.Features, recoder: table.NewRecoder(body.Features),
		calibration: body.Calibration, threshold: body.Threshold, training: body.Training,
		pools: body.Pools, lazy: new(lazyExplainer), known: new(lazySupport),
	}
	var modelErr error
	var loading sync.WaitGroup
	loading.Go(func() { d.model, modelErr = load(body.Model, body.Features) })
	err := d.openTraffic(&body)
	if loading.Wait(); modelErr != nil || err != nil {
		return nil, modelFile.damaged(cmp.Or(modelErr, err))
	}
	return d, nil
}

// openTraffic takes what a file holds of the traffic: the reference, the attack types, and the fresh and remembered rows.
func (d *Detector) openTraffic(body *fileBody) (err error) {
	if d.reference, err = openReference(body.Reference, body.Features); err != nil {
		return err
	}
	if d.types, err = attacktype.Load(body.Types, body.Features, body.Training.AttackTypes); err != nil {
		return err
	}
	if len(body.Fresh.Labels) > 0 {
		if d.fresh, err = body.Fresh.open(body.Features); err != nil {
			return err
		}
		if d.byRule = body.FreshByRule; d.byRule == nil {
			// Only the labels of a file of thousands weigh other than 1, and no person gave those.
			for i := range d.fresh.Len() {
				d.byRule = append(d.byRule, d.fresh.Weight(i) != 1)
			}
		}
		if len(d.byRule) != d.fresh.Len() {
			return errors.New("the origins of its fresh labels do not fit them")
		}
		if d.judged, err = body.Judged.open(d.fresh); err != nil {
			return err
		}
	}
	d.memory, err = body.Memory.open(body.Features)
	return err
}
