# One image for Airflow's services and its Celery workers. See docs/deployment.md.
FROM python:3.12-slim

WORKDIR /opt/hearthline
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt

COPY . /opt/source
RUN pip install --no-cache-dir --no-deps /opt/source \
    && ln -s "$(python -c 'import hearthline_dags as d; print(d.__path__[0])')" dags \
    && useradd --create-home --uid 50000 airflow \
    && install -d -o airflow /opt/airflow /opt/airflow/logs /opt/hearthline

USER airflow
ENV AIRFLOW_HOME=/opt/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/opt/hearthline/dags \
    HEARTHLINE_HOME=/opt/hearthline
CMD ["hearthline", "--help"]
