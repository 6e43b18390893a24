package policies

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/yarn-authzd/authzd/policies/hadoop"
	"github.com/yarn-authzd/authzd/policies/model"
)

// hadoopFiles are read from a folder, in the order in which a later one wins.
var hadoopFiles = []string{"yarn-site.xml", "capacity-scheduler.xml", "priority-acls.xml"}

// Read returns the sources in these files and folders.
func Read(paths ...string) ([]model.Source, error) {
	if len(paths) == 0 {
		return nil, errors.New("no policy was given")
	}
	var errs model.Errors
	var found []hadoop.File
	files := newFileSet()
	for _, path := range paths {
		names := []string{path}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			names = nil
			for _, name := range hadoopFiles {
				if _, err := os.Lstat(filepath.Join(path, name)); err == nil {
					names = append(names, filepath.Join(path, name))
				}
			}
			if len(names) == 0 {
				errs.Add(model.Position{File: path}, "the folder has no capacity-scheduler.xml")
			}
		}
		for _, name := range names {
			file, err := files.open(name)
			if err != nil {
				errs.Add(model.Position{File: name}, "%v", err)
			}
			found = append(found, file)
		}
	}
	if err := errs.Err(); err != nil {
		return nil, err
	}
	return hadoop.Distill(found, files.open)
}
