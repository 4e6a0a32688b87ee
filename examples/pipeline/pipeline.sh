#!/bin/sh
# The pipeline of main.go, with the nats tool for one page and curl for the other.
#
#	freshet up &
#	freshet create ads --id visit --label click --classes no,yes --loss logistic
#	examples/pipeline/pipeline.sh
set -eu
ads=http://${FRESHET_HTTP:-127.0.0.1:8080}/v1/models/ads

for i in 1 2 3 4 5 6 7 8 9 10; do
	news=news-$$-$i shop=shop-$$-$i

	# Predict. The model remembers each row under its id.
	nats request --raw freshet.ads.predict "{\"visit\": \"$news\", \"page\": \"news\"}"
	curl -fsS "$ads/predict" -d "{\"visit\": \"$shop\", \"page\": \"shop\"}"

	# Label. A request, unlike a plain publish, waits until the label is stored.
	nats request --raw freshet.ads.labels "{\"visit\": \"$news\", \"click\": \"no\"}" | grep -q '"seq": *[1-9]'
	curl -fsS "$ads/labels" -d "{\"visit\": \"$shop\", \"click\": \"yes\"}" >/dev/null
done
freshet status ads --wait
