from django.db import migrations, models


def mark_sessions_that_wrote(apps, schema_editor):
    Event, Term = apps.get_model('dashboard', 'Event'), apps.get_model('dashboard', 'Term')
    wrote = Event.objects.filter(type='write').values_list('session_id', flat=True).distinct()
    terms = (Term(session_id=session_id, term=b'=had change') for session_id in wrote.iterator())
    Term.objects.bulk_create(terms, batch_size=400, ignore_conflicts=True)


class Migration(migrations.Migration):

    dependencies = [
        ('dashboard', '0007_permits'),
    ]

    operations = [
        migrations.AddField('placement', 'batches', models.IntegerField(default=0)),
        migrations.RunPython(mark_sessions_that_wrote, migrations.RunPython.noop),
    ]
