FROM python:3.14-slim AS build
RUN python -m venv /opt/hive
COPY requirements.txt /source/
RUN /opt/hive/bin/pip install --no-cache-dir --requirement /source/requirements.txt
COPY . /source
RUN /opt/hive/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.14-slim
# Python evaluators are confined with libseccomp.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libseccomp2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 hive \
    && install --directory --owner hive --mode 700 /data
COPY --from=build /opt/hive /opt/hive
ENV PATH=/opt/hive/bin:$PATH HIVE_DATA_DIR=/data PYTHONUNBUFFERED=1
USER hive
WORKDIR /home/hive
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["hive"]
CMD ["serve", "--host", "0.0.0.0"]
