from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0001_initial")]

    operations = [
        migrations.AddField("session", "owner", models.CharField(blank=True, max_length=100)),
    ]
