// Package spelling checks a name that a user typed, and finds those that they may have meant.
package spelling
