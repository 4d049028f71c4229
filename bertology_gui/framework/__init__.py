"""What every analysis is built from: options, inputs, results and the specification that ties them together."""
