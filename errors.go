package swapcon

import "errors"

// The kinds of error, for [errors.Is]. Packages model, table and source have more.
var (
	// ErrOption is for a setting that is out of range, or that conflicts with another.
	ErrOption = errors.New("invalid option")
	// ErrNoLabels is for training, evaluating or adapting without a labelled record.
	ErrNoLabels = errors.New("no record has a label")
	// ErrTooFewRows is for too few rows to train, adapt or set a threshold on.
	ErrTooFewRows = errors.New("too few rows")
	// ErrResampleOneClass is for resampling the rows of a one-class model.
	ErrResampleOneClass = errors.New("a one-class model takes no resampling")
	// ErrNeedsTraffic is for adapting to another false-positive budget without traffic.
	ErrNeedsTraffic = errors.New("another false-positive budget needs traffic to set the threshold on")
	// ErrNothingToSelect is for an input in which no record is left to choose.
	ErrNothingToSelect = errors.New("every record has the features of one that is labelled or excluded already")
	// ErrNoVerdicts is for [Options.Verdicts] that label no record.
	ErrNoVerdicts = errors.New("no verdict applies")
	// ErrUndated is for records that cannot be placed in time.
	ErrUndated = errors.New("the records have no dates")
	// ErrTooManyPeriods is for records that span more periods than [Detector.Drift] keeps.
	ErrTooManyPeriods = errors.New("too many periods")

	// ErrNotModel is for a file that does not begin as a model file does.
	ErrNotModel = errors.New("not a swapcon model file")
	// ErrNotEncoder is for a file that does not begin as an encoder file does.
	ErrNotEncoder = errors.New("not a swapcon encoder file")
	// ErrNoNetwork is for embedding records with a model that has no network.
	ErrNoNetwork = errors.New("the model has no network")
	// ErrDamagedModel is for a model or encoder file that is cut short or inconsistent.
	ErrDamagedModel = errors.New("the model file is damaged")
	// ErrUnsupportedModel is for a format version or a kind of model that this release lacks.
	ErrUnsupportedModel = errors.New("unsupported model")
	// ErrModelTooLarge is for saving a model of over MaxModelBytes.
	ErrModelTooLarge = errors.New("the model is too large")
)
