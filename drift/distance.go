package drift

import "math"

// totalVariation is Σ|p−q| / 2: the share of records that would have to change
// bins for two histograms to match.
func totalVariation(p, q []float64) (distance float64) {
	for bin := range p {
		distance += math.Abs(p[bin] - q[bin])
	}
	return min(distance/2, 1)
}

// expectedDistance is the mean total variation, times √n, of n random records
// from the shares that they are drawn by: Σ √(p(1−p) / 2π).
func expectedDistance(shares []float64) (distance float64) {
	for _, p := range shares {
		distance += math.Sqrt(max(p*(1-p), 0) / (2 * math.Pi))
	}
	return distance
}

// shiftAlong returns how far a segment moved in the same direction as shares: what it gained in the
// bins that grew. For shares themselves, that is their total variation. A bin counts for at most
// three times its growth, or a flood in one that barely grew would hide the others.
func shiftAlong(known, shares, segment []float64) (gain float64) {
	for bin := range known {
		if grown := shares[bin] - known[bin]; grown > 0 {
			gain += min(segment[bin]-known[bin], 3*grown)
		}
	}
	return gain
}

// alertChange is Cohen's h over π, from -1 to 1, between the alert rates of two
// histograms of scores. By it, 1% to 6% is as large a change as 50% to 64%, and
// chance has a standard deviation of 1/(π√n) at any rate.
func alertChange(from, to []float64) float64 {
	return (math.Asin(math.Sqrt(alertRate(to))) - math.Asin(math.Sqrt(alertRate(from)))) * 2 / math.Pi
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func isShare(x float64) bool { return x >= 0 && x <= 1 }
